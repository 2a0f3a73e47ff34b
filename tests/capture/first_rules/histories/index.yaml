# Written by pinwatch, which does not keep comments. To remove a history, leave its entry here and add:
#   retired: {date: YYYY-MM-DD, reason: why no run like it can still be open}
format: 1
histories:
- file: Apply/99c572f0af7c584b.json
  sha256: 8baf7c4a19a29d5d70631fcf1d22ac0825236d6ad68689e3fef360fd0bc1da76
  workflow_id: lquu-866258181
  namespace: default
  build: 4808a354a7144f9092b8512c1634f740
  captured: 2027-01-04
  kept:
  - ChildWorkflowExecutionStarted.workflow_execution.workflow_id
  - StartChildWorkflowExecutionInitiated.workflow_id
  - WorkflowExecutionCompleted.result[0]
  accepted_drift:
  - what: 'event 5, activity pay: arguments changed: [1] was 9106, is now 910600'
    digest: d8d6a652e66f81c7
    date: 2027-01-04
- file: Apply/d9266dc30329bd98.json
  sha256: 4062cc88157aa8898635c849b79e0bc7d159cb8435a6381b940784909eb28bc3
  workflow_id: lquu-078051120
  namespace: default
  build: 4808a354a7144f9092b8512c1634f740
  captured: 2027-01-04
  kept:
  - ActivityTaskScheduled(pay).input[0]
  - ChildWorkflowExecutionStarted.workflow_execution.workflow_id
  - StartChildWorkflowExecutionInitiated.workflow_id
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionStarted.input[0].born
  - WorkflowExecutionStarted.input[0].ssn
  - WorkflowExecutionStarted.workflow_id
  accepted_drift:
  - what: 'event 15, activity pay: arguments changed: [1] was 903588, is now 90358800'
    digest: ed542b53f2895d38
    date: 2027-01-04
