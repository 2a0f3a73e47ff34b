# Written by pinwatch, which does not keep comments. To remove a history, leave its entry here and add:
#   retired: {date: YYYY-MM-DD, reason: why no run like it can still be open}
format: 2
histories:
- file: HealthSweep/0fa3aadf8cdf72ba.json
  sha256: d09350cc326ffa95dd0efc21112e76935b341d888e02ea33ce901f092b5d5e3a
  workflow_id: ertsj-G40-176e635e
  namespace: ns-e2c9e79c
  build: v1
  captured: 2027-01-06
  redaction: 2
- file: HealthSweep/2881bf6edd3b2877.json
  sha256: 1f912e375872b2d1f4c276371cb5f41b25ef2ad8a0652d7a66fa17c820b255d8
  workflow_id: tkiwo-O96-33cb1c57
  namespace: ns-f613ee6d
  build: v1
  captured: 2027-01-02
  redaction: 2
  replaces:
  - 26bd0cc602d3603d3dea6f21413516ade618c3b2da0d510ada8cc761f666179e
- file: HealthSweep/9410f909f3793d33.json
  sha256: ca2524ce2881b0ef488ad4aa6c029170e53dee05f66c0af57e9b46cbf0007126
  workflow_id: ertsj-H24-a9f03800
  namespace: ns-e2c9e79c
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - WorkflowExecutionFailed.failure.message
- file: LeaseRenewal/079e6757a9cf3058.json
  sha256: 58809415ed616e29ddbaccee0d08ca8da82f5e4f9e673a4b13e76f088d8cde64
  workflow_id: bzthfuf-Z6-73621561
  namespace: ns-e2c9e79c
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - ActivityTaskCompleted(read_saga).result[0].phase
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].detail.arrival
  - ActivityTaskScheduled(record).input[1].detail.choice
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(decide).input[0].choice
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/091e524d59a55c5a.json
  sha256: 3060b6d89ea8d3fc91fbfd5f9c5baee215bea7371092bbd7277f9d65b73d723b
  workflow_id: bzthfuf-B94-57459898
  namespace: ns-e2c9e79c
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - ActivityTaskCompleted(read_saga).result[0].phase
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].detail.arrival
  - ActivityTaskScheduled(record).input[1].detail.choice
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(decide).input[0].choice
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/0d8f5689c7b6b3ed.json
  sha256: 8099a799c4e55d770c19c7ade1c161e2aff89ca886fe49d55a70d96c2dd9251f
  workflow_id: bzthfuf-I3-57459898
  namespace: ns-e2c9e79c
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].detail.arrival
  - ActivityTaskScheduled(record).input[1].detail.choice
  - ActivityTaskScheduled(record).input[1].detail.phase
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - ActivityTaskScheduled(send_offer).input[0].phase
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(decide).input[0].choice
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/0e3f5cbb41261c86.json
  sha256: 3734286c2038a3e2762bac7d2fcc6c5de80590d2d68425889251e566deec92c5
  workflow_id: bzthfuf-O4-57459898
  namespace: ns-e2c9e79c
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskCompleted(send_reminder).result[0].verdict.disposition
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].detail.arrival
  - ActivityTaskScheduled(record).input[1].detail.choice
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - ActivityTaskScheduled(send_offer).input[0].phase
  - ActivityTaskScheduled(send_reminder).input[0].phase
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(decide).input[0].choice
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/0e61fa4e10a00742.json
  sha256: 8c88afecda6d0f5657fb46ebb829754757bc9e133ce40b4982eb98877b3a358f
  workflow_id: bzthfuf-G3-57459898
  namespace: ns-e2c9e79c
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].detail.arrival
  - ActivityTaskScheduled(record).input[1].detail.choice
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - ActivityTaskScheduled(send_offer).input[0].phase
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(decide).input[0].choice
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/15461c6e59305929.json
  sha256: 61c7452fc82565fd0dbd04a64e09de0f725743332d8550b03c60ec2e0a600ade
  workflow_id: samibxp-N89-50893753
  namespace: ns-f613ee6d
  build: v1
  captured: 2027-01-02
  redaction: 2
  replaces:
  - 1c5bfebe85f030c0b7ffdc43c016fccb9bcdacc4e071c1c0cad7ddde41493226
  kept:
  - ActivityTaskCompleted(read_saga).result[0].decisions[].arrival
  - ActivityTaskCompleted(read_saga).result[0].decisions[].decision.choice
  - ActivityTaskCompleted(read_saga).result[0].phase
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(decide).input[0].choice
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/1b3ec5150c53edee.json
  sha256: a2acd71ad9083e2748542233cdc64f27b47faee2a7bd09c394205bdbba1814a3
  workflow_id: samibxp-I7-26418190
  namespace: ns-f613ee6d
  build: v1
  captured: 2027-01-02
  redaction: 2
  replaces:
  - ae6fe9e2c41481ef7060b15faaa711d7a6bbe88521a8e3c829c164af2d64460b
  kept:
  - ActivityTaskCompleted(read_saga).result[0].phase
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].detail.arrival
  - ActivityTaskScheduled(record).input[1].detail.choice
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(decide).input[0].choice
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/1c097bbec2a0ca6d.json
  sha256: b741e7744bb7065d374c8fea83db6c9c153429abdf710abdf2718ce87724c6cc
  workflow_id: bzthfuf-W70-73621561
  namespace: ns-e2c9e79c
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].detail.arrival
  - ActivityTaskScheduled(record).input[1].detail.choice
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - ActivityTaskScheduled(send_offer).input[0].phase
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(decide).input[0].choice
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.ends_at
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/1f7ee8bcb0e82dd6.json
  sha256: 884b7f548ae5d773a86bf0b50849a062bc4fc85f48c0e94d9549c751d6cad824
  workflow_id: bzthfuf-Z05-57459898
  namespace: ns-e2c9e79c
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].failure.kind
  - ActivityTaskScheduled(record).input[0].phase
  - WorkflowExecutionContinuedAsNew.input[0].purpose
  - WorkflowExecutionContinuedAsNew.input[0].saga.due_at
  - WorkflowExecutionContinuedAsNew.input[0].saga.phase
  - WorkflowExecutionSignaled(retry).input[0].force.by
  - WorkflowExecutionSignaled(retry).input[0].verdict.disposition
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/2531da3ac5704668.json
  sha256: 0f9a89dd16d99fb0f799c459207d8bdd104cd801fb1810bef31580b13e7e5899
  workflow_id: bzthfuf-M54-57459898
  namespace: ns-e2c9e79c
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - ActivityTaskCompleted(catch_up).result[0].missed[].decision.choice
  - ActivityTaskCompleted(catch_up).result[0].saga.phase
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskFailed(send_reminder).failure.message
  - ActivityTaskScheduled(catch_up).input[0].phase
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].detail.arrival
  - ActivityTaskScheduled(record).input[1].detail.choice
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - ActivityTaskScheduled(send_offer).input[0].phase
  - ActivityTaskScheduled(send_reminder).input[0].phase
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(decide).input[0].choice
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/26614fe90585f5ce.json
  sha256: 2b84709cb4fe4d185b2f3d35e7b759f3225002c649507d5866ececd1d4ee2cee
  workflow_id: samibxp-H91-50893753
  namespace: ns-f613ee6d
  build: v1
  captured: 2027-01-02
  redaction: 2
  replaces:
  - 50b3bdac1da8d3616dcb9a01975e9efa4379079bcaa30626e40dae491fc35dda
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskCompleted(send_offer).result[0].verdict.reasons[]
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[0].reasons[]
  - ActivityTaskScheduled(record).input[1].detail.why[]
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - ActivityTaskScheduled(send_offer).input[0].phase
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(report).input[0].status
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/279fcb0b893a4a22.json
  sha256: 772516987561d2d01109902e632dd65e0d4378b9c7653f0139a59dbbef166eab
  workflow_id: bzthfuf-P08-57459898
  namespace: ns-e2c9e79c
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].detail.arrival
  - ActivityTaskScheduled(record).input[1].detail.choice
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(decide).input[0].choice
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/30315d2faafb6922.json
  sha256: 3424ae503254d1bcefd6964d4c4bacf3788cfc36454cd3d779059f1874bdc939
  workflow_id: samibxp-M1-50893753
  namespace: ns-f613ee6d
  build: v1
  captured: 2027-01-02
  redaction: 2
  replaces:
  - f55e3163fd33a5487e1aaa2d54da88f36f342d479d09cf42e4b45227783c4566
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].due_at
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].detail.arrival
  - ActivityTaskScheduled(record).input[1].detail.choice
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - ActivityTaskScheduled(send_offer).input[0].phase
  - ActivityTaskScheduled(send_reminder).input[0].phase
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(decide).input[0].choice
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
  - WorkflowExecutionStarted.input[0].timing.remind_seconds
- file: LeaseRenewal/3587492b4983fab8.json
  sha256: c1754d6c07be0b89ba94c539de7b35b64dc502d8087f78d3112089ab9e102ce6
  workflow_id: samibxp-D7-50893753
  namespace: ns-f613ee6d
  build: v1
  captured: 2027-01-02
  redaction: 2
  replaces:
  - 37d42b880a008c71f1dbc62c8d985481e2b817d2dac6427871207c19ae9699ee
  kept:
  - ActivityTaskCompleted(read_saga).result[0].decisions[].arrival
  - ActivityTaskCompleted(read_saga).result[0].decisions[].decision.choice
  - ActivityTaskCompleted(read_saga).result[0].forced[].gates[]
  - ActivityTaskCompleted(read_saga).result[0].phase
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.decisions[].arrival
  - WorkflowExecutionStarted.input[0].saga.decisions[].decision.choice
  - WorkflowExecutionStarted.input[0].saga.forced[].gates[]
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/3920662706019910.json
  sha256: c6e2d93909835bd5cb54b80bacb4355554777943146e6897d9bad85c290f0179
  workflow_id: bzthfuf-B94-57459898
  namespace: ns-e2c9e79c
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].detail.arrival
  - ActivityTaskScheduled(record).input[1].detail.choice
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - ActivityTaskScheduled(send_offer).input[0].phase
  - WorkflowExecutionSignaled(decide).input[0].choice
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/3964c3df82eaa3dc.json
  sha256: 86281fb17927f617f5d5223a8615207837787a0699789c66a54ac3ebdc63a1c9
  workflow_id: bzthfuf-Z05-57459898
  namespace: ns-e2c9e79c
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - ActivityTaskCompleted(catch_up).result[0].saga.attempt
  - ActivityTaskCompleted(catch_up).result[0].saga.failure.kind
  - ActivityTaskCompleted(catch_up).result[0].saga.failures
  - ActivityTaskCompleted(catch_up).result[0].saga.phase
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskScheduled(catch_up).input[0].failure.kind
  - ActivityTaskScheduled(catch_up).input[0].phase
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].failure.kind
  - ActivityTaskScheduled(record).input[0].phase
  - WorkflowExecutionContinuedAsNew.input[0].purpose
  - WorkflowExecutionContinuedAsNew.input[0].saga.attempt
  - WorkflowExecutionContinuedAsNew.input[0].saga.due_at
  - WorkflowExecutionContinuedAsNew.input[0].saga.phase
  - WorkflowExecutionSignaled(retry).input[0].attempt
  - WorkflowExecutionSignaled(retry).input[0].force.by
  - WorkflowExecutionSignaled(retry).input[0].verdict.disposition
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.attempt
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/3fdf64eaca2b22ad.json
  sha256: 65246e67d85baed666f5d2b67073c25ea54cfddbf7af2713be70c19013c68ed5
  workflow_id: bzthfuf-O77-57459898
  namespace: ns-e2c9e79c
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].due_at
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(send_offer).input[0].phase
  - WorkflowExecutionContinuedAsNew.input[0].purpose
  - WorkflowExecutionContinuedAsNew.input[0].saga.phase
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/403fd8906a0a0d3c.json
  sha256: e121b300b56a9921d9a44d57235f9318b3511632eb2c3360770e00afa3d90ef4
  workflow_id: bzthfuf-T5-57459898
  namespace: ns-e2c9e79c
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.by
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].detail.arrival
  - ActivityTaskScheduled(record).input[1].detail.by
  - ActivityTaskScheduled(record).input[1].detail.choice
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(decide).input[0].choice
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.offer_sent
  - WorkflowExecutionStarted.input[0].saga.phase
  - WorkflowExecutionUpdateAccepted.accepted_request.input.args[0].by
  - WorkflowExecutionUpdateAccepted.accepted_request.input.args[0].choice
  - WorkflowExecutionUpdateCompleted.outcome.success[0]
- file: LeaseRenewal/4849113153db1914.json
  sha256: d80f79358e7b023505cc98a5b24f5d745a4a5bf864a5db703b365daa4e879b5a
  workflow_id: bzthfuf-B56-57459898
  namespace: ns-e2c9e79c
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - ActivityTaskCompleted(catch_up).result[0].missed[].decision.choice
  - ActivityTaskCompleted(catch_up).result[0].saga.phase
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskFailed(send_offer).failure.message
  - ActivityTaskScheduled(catch_up).input[0].phase
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].detail.arrival
  - ActivityTaskScheduled(record).input[1].detail.choice
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - ActivityTaskScheduled(send_offer).input[0].phase
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(decide).input[0].choice
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/54efe12c277ac2f5.json
  sha256: 121fe31649fbce035b67bc6d287da95f490d08e7a4b849f96e82257394a6eaf4
  workflow_id: samibxp-P6-50893753
  namespace: ns-f613ee6d
  build: v1
  captured: 2027-01-02
  redaction: 2
  replaces:
  - 9b05dbc79cded1f399738e571409026ed253c8970bd7a6297d682b4b89317d03
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].failure.kind
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(send_offer).input[0].phase
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/5c7eadbc270106fc.json
  sha256: d659e9563f07d33d6ad4fd9e889aa0e1516866f93392db6d26ca5fce17990360
  workflow_id: samibxp-P9-50893753
  namespace: ns-f613ee6d
  build: v1
  captured: 2027-01-02
  redaction: 2
  replaces:
  - 52fd4f18be221cd722248ae3e41c099547d0c45e4b233e2b55123139ac952ce9
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(send_offer).input[0].phase
  - WorkflowExecutionContinuedAsNew.input[0].purpose
  - WorkflowExecutionContinuedAsNew.input[0].saga.due_at
  - WorkflowExecutionContinuedAsNew.input[0].saga.phase
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/5fe194e5bef71b47.json
  sha256: acb999994ca9bb3262596563fec7729cfaa967f13115d80122a72b79c5590ec0
  workflow_id: bzthfuf-G3-57459898
  namespace: ns-e2c9e79c
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(read_saga).result[0].decisions[].arrival
  - ActivityTaskCompleted(read_saga).result[0].decisions[].decision.choice
  - ActivityTaskCompleted(read_saga).result[0].offer
  - ActivityTaskCompleted(read_saga).result[0].phase
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskScheduled(prepare_offer).input[0].decisions[].arrival
  - ActivityTaskScheduled(prepare_offer).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(prepare_offer).input[0].forced[].by
  - ActivityTaskScheduled(prepare_offer).input[0].forced[].gates[]
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].forced[].by
  - ActivityTaskScheduled(record).input[0].forced[].gates[]
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].detail.arrival
  - ActivityTaskScheduled(record).input[1].detail.choice
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - ActivityTaskScheduled(send_offer).input[0].decisions[].arrival
  - ActivityTaskScheduled(send_offer).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(send_offer).input[0].forced[].by
  - ActivityTaskScheduled(send_offer).input[0].forced[].gates[]
  - ActivityTaskScheduled(send_offer).input[0].phase
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(decide).input[0].choice
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.decisions[].arrival
  - WorkflowExecutionStarted.input[0].saga.decisions[].decision.choice
  - WorkflowExecutionStarted.input[0].saga.forced[].by
  - WorkflowExecutionStarted.input[0].saga.forced[].gates[]
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/62a953da56dfe5e4.json
  sha256: e78c03b07357a7570f60bcb173d06de3bab19ec33c29a4a364246be5a072c06b
  workflow_id: wsywkip-cttpihx-50217492
  namespace: default
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskCompleted(send_offer).result[0].verdict.forced[]
  - ActivityTaskScheduled(prepare_offer).input[0].forced[].gates[]
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].forced[].gates[]
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(send_offer).input[0].forced[].gates[]
  - ActivityTaskScheduled(send_offer).input[0].phase
  - TimerStarted.start_to_fire_timeout
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.forced[].gates[]
  - WorkflowExecutionStarted.input[0].saga.phase
  - WorkflowExecutionStarted.input[0].timing.upgrade_check_seconds
- file: LeaseRenewal/660fdb30ebb21646.json
  sha256: 9dcff6d127f66cc2058378e15552dce61f2fa8f38c1aa5a8af19bc76f5b6f105
  workflow_id: bzthfuf-J0-57459898
  namespace: ns-e2c9e79c
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - ActivityTaskCompleted(catch_up).result[0].missed[].decision.choice
  - ActivityTaskCompleted(catch_up).result[0].saga.phase
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskFailed(send_reminder).failure.message
  - ActivityTaskScheduled(catch_up).input[0].phase
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].detail.arrival
  - ActivityTaskScheduled(record).input[1].detail.choice
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - ActivityTaskScheduled(send_offer).input[0].phase
  - ActivityTaskScheduled(send_reminder).input[0].phase
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(decide).input[0].choice
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
  - WorkflowExecutionStarted.input[0].timing.remind_seconds
- file: LeaseRenewal/69cb859f272e9d05.json
  sha256: 7c7345a41294e0d1422f79293d50b6378888f39d3f196760f3ca4a30126edc09
  workflow_id: samibxp-D7-50893753
  namespace: ns-f613ee6d
  build: v1
  captured: 2027-01-02
  redaction: 2
  replaces:
  - 2971e9fbdb72e15a8f352371364b3f7f47dc22ed1ac2ec2da054e839a6659658
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].detail.arrival
  - ActivityTaskScheduled(record).input[1].detail.choice
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - ActivityTaskScheduled(send_offer).input[0].phase
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(decide).input[0].choice
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/6e15a51794106482.json
  sha256: 26bc48a57855cb2fa8084b2e6ea286754f9499148e3c8f376e12113a8eba6b2d
  workflow_id: samibxp-O02-50893753
  namespace: ns-f613ee6d
  build: v1
  captured: 2027-01-02
  redaction: 2
  replaces:
  - 69c008d5682f55c2e851d9ddcb26f8eae4fb55669f17423c9f4d8c3a1b9e7088
  kept:
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].detail.arrival
  - ActivityTaskScheduled(record).input[1].detail.choice
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(decide).input[0].choice
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/71fa52a227d011b6.json
  sha256: 78416f8ee093d8d42b05f3cf64af256e9fbbaab017e11c97b575558466d10b48
  workflow_id: samibxp-F07-50893753
  namespace: ns-f613ee6d
  build: v1
  captured: 2027-01-02
  redaction: 2
  replaces:
  - ed30d107aa52a86a8b1136f20773a2e45eee861770a4f79e212c9ca98207e6f3
  kept:
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].failure.code
  - ActivityTaskScheduled(record).input[0].failure.kind
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[0].reasons[]
  - ActivityTaskScheduled(record).input[1].detail.why[]
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(retry).input[0].verdict.disposition
  - WorkflowExecutionSignaled(retry).input[0].verdict.reasons[]
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/756243c50be62bb0.json
  sha256: 6dc5704a73314d1a7a42401e83bf349093e995c6b211c872bb8a6eb29487d7aa
  workflow_id: samibxp-P9-50893753
  namespace: ns-f613ee6d
  build: v1
  captured: 2027-01-02
  redaction: 2
  replaces:
  - a3059f6722d0d8ab946d924ac829f3e82eca17403996262e1f2d429c86b54ec3
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].detail.arrival
  - ActivityTaskScheduled(record).input[1].detail.choice
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(decide).input[0].choice
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
  - WorkflowExecutionUpdateAccepted.accepted_request.input.args[0].choice
  - WorkflowExecutionUpdateCompleted.outcome.success[0]
- file: LeaseRenewal/7869835c74cd7426.json
  sha256: d80e9870df99fa75e380d3d096da279bcd0e1392f3b4dc86e399407099da7b95
  workflow_id: samibxp-D7-50893753
  namespace: ns-f613ee6d
  build: v1
  captured: 2027-01-02
  redaction: 2
  replaces:
  - 34073b0be99722f5adeb8a8c2e3fc50d445444a64cb9fd16a94bbfc8b0c54e62
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(read_saga).result[0].decisions[].arrival
  - ActivityTaskCompleted(read_saga).result[0].decisions[].decision.choice
  - ActivityTaskCompleted(read_saga).result[0].phase
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskScheduled(prepare_offer).input[0].decisions[].arrival
  - ActivityTaskScheduled(prepare_offer).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(prepare_offer).input[0].forced[].gates[]
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].forced[].gates[]
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].detail.arrival
  - ActivityTaskScheduled(record).input[1].detail.choice
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - ActivityTaskScheduled(send_offer).input[0].decisions[].arrival
  - ActivityTaskScheduled(send_offer).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(send_offer).input[0].forced[].gates[]
  - ActivityTaskScheduled(send_offer).input[0].phase
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(decide).input[0].choice
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.decisions[].arrival
  - WorkflowExecutionStarted.input[0].saga.decisions[].decision.choice
  - WorkflowExecutionStarted.input[0].saga.forced[].gates[]
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/7a9f1aa988fa45e3.json
  sha256: 1e92919c9fb8d440f8665b738cb78dcd4bc803e63a01a9d439b3d73c1d0336a3
  workflow_id: samibxp-V31-50893753
  namespace: ns-f613ee6d
  build: v1
  captured: 2027-01-02
  redaction: 2
  replaces:
  - 83e111be94295c1480eab62f3d36802be270618a35f0d7021ad4a3de6a650447
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].failure.code
  - ActivityTaskScheduled(record).input[0].failure.kind
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(send_offer).input[0].phase
  - WorkflowExecutionContinuedAsNew.input[0].purpose
  - WorkflowExecutionContinuedAsNew.input[0].saga.due_at
  - WorkflowExecutionContinuedAsNew.input[0].saga.phase
  - WorkflowExecutionSignaled(retry).input[0].verdict.disposition
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/7f3c34a6f3e0d179.json
  sha256: fe50abc89f7f78d48b7b95e611e566a8169e6092051af427bce17b6268db3c5a
  workflow_id: samibxp-I7-26418190
  namespace: ns-f613ee6d
  build: v1
  captured: 2027-01-02
  redaction: 2
  replaces:
  - eabbe224d8b34782f85901e961b8ed27fde23548f7d25d5c170b62c01138e4dc
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - ActivityTaskScheduled(send_offer).input[0].phase
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.ends_at
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/8265f9d26c8dd96d.json
  sha256: 525865ea378f818055f26011189eb3d32b47373d91f1daf3a4ff1bd45492c254
  workflow_id: samibxp-U4-50893753
  namespace: ns-f613ee6d
  build: v1
  captured: 2027-01-02
  redaction: 2
  replaces:
  - 67770f70b09efba5fc14daeedac1fc8a16a41deef6b58fa96e7f8ca40833286c
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].failure.code
  - ActivityTaskScheduled(record).input[0].failure.kind
  - ActivityTaskScheduled(record).input[0].phase
  - WorkflowExecutionContinuedAsNew.input[0].purpose
  - WorkflowExecutionContinuedAsNew.input[0].saga.due_at
  - WorkflowExecutionContinuedAsNew.input[0].saga.phase
  - WorkflowExecutionSignaled(report).input[0].status
  - WorkflowExecutionSignaled(retry).input[0].verdict.disposition
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
  - WorkflowExecutionStarted.input[0].timing.report_seconds
- file: LeaseRenewal/83527e1fe928d068.json
  sha256: c576ede2ba4fc8e26241462b9106e232153c942bf7274b635744b228023ccdf5
  workflow_id: samibxp-N89-50893753
  namespace: ns-f613ee6d
  build: v1
  captured: 2027-01-02
  redaction: 2
  replaces:
  - e2e8ff0b68ceab999cabc368de9c508b290c60265b1c935750905ec117256526
  kept:
  - ActivityTaskCompleted(read_saga).result[0].phase
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].detail.arrival
  - ActivityTaskScheduled(record).input[1].detail.choice
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(decide).input[0].choice
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/9b7e9fa671d6e06c.json
  sha256: ab2cdf9042478823f113526f787c0e61aa3e4b9152953a7600f6479aeec5ab87
  workflow_id: ffkecxf-nzuczjnrpi-91572606
  namespace: default
  build: v2
  captured: 2027-01-06
  redaction: 2
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskCompleted(send_offer).result[0].verdict.forced[]
  - ActivityTaskScheduled(prepare_offer).input[0].address.lease
  - ActivityTaskScheduled(prepare_offer).input[0].decisions[].arrival
  - ActivityTaskScheduled(prepare_offer).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(prepare_offer).input[0].forced[].gates[]
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].address.lease
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].forced[].gates[]
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(send_offer).input[0].address.lease
  - ActivityTaskScheduled(send_offer).input[0].decisions[].arrival
  - ActivityTaskScheduled(send_offer).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(send_offer).input[0].forced[].gates[]
  - ActivityTaskScheduled(send_offer).input[0].phase
  - WorkflowExecutionStarted.RenewalLease
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.address.lease
  - WorkflowExecutionStarted.input[0].saga.decisions[].arrival
  - WorkflowExecutionStarted.input[0].saga.decisions[].decision.choice
  - WorkflowExecutionStarted.input[0].saga.forced[].gates[]
  - WorkflowExecutionStarted.input[0].saga.phase
  - WorkflowExecutionStarted.input[0].timing.upgrade_check_seconds
- file: LeaseRenewal/a3af7552c6b30769.json
  sha256: 00ba46f1e9984cb8f1f4230af6a3065868a0ae39982b6aff3b2f3a3c752023c4
  workflow_id: bzthfuf-P08-57459898
  namespace: ns-e2c9e79c
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(send_offer).input[0].phase
  - WorkflowExecutionContinuedAsNew.input[0].purpose
  - WorkflowExecutionContinuedAsNew.input[0].saga.phase
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/a5f07a50aa90a147.json
  sha256: 98e5a60f55d475af63e91ba8e67f5edc50acafe64ec17391a1403e240dd2ba35
  workflow_id: bzthfuf-O77-57459898
  namespace: ns-e2c9e79c
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - ActivityTaskCompleted(catch_up).result[0].saga.phase
  - ActivityTaskFailed(record).failure.message
  - ActivityTaskScheduled(catch_up).input[0].phase
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].due_at
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].detail.arrival
  - ActivityTaskScheduled(record).input[1].detail.choice
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(decide).input[0].choice
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/a7209b79fda18997.json
  sha256: aa88a05a8671fe1b4f729aac6d57b81d03f7e3addea60f9fd43afdbbae3a4914
  workflow_id: bzthfuf-D79-57459898
  namespace: ns-e2c9e79c
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(read_saga).result[0].decisions[].arrival
  - ActivityTaskCompleted(read_saga).result[0].decisions[].decision.choice
  - ActivityTaskCompleted(read_saga).result[0].offer
  - ActivityTaskCompleted(read_saga).result[0].phase
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskScheduled(prepare_offer).input[0].decisions[].arrival
  - ActivityTaskScheduled(prepare_offer).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(send_offer).input[0].decisions[].arrival
  - ActivityTaskScheduled(send_offer).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(send_offer).input[0].phase
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.decisions[].arrival
  - WorkflowExecutionStarted.input[0].saga.decisions[].decision.choice
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/a78de0a9966e15e5.json
  sha256: 3a2222b399f84994039ece0dcaed679dab3a6ea13dc8786b2a4df06f37905855
  workflow_id: samibxp-I1-50893753
  namespace: ns-f613ee6d
  build: v1
  captured: 2027-01-02
  redaction: 2
  replaces:
  - 68298e8ffdb7ec36e808300e9b5af5574eb24033957d1d1e24c8afa9b65d0b73
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].detail.arrival
  - ActivityTaskScheduled(record).input[1].detail.choice
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - ActivityTaskScheduled(send_offer).input[0].phase
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(decide).input[0].choice
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/a992d24fe61f413d.json
  sha256: 0cde9c4fd9f848287d679a04b5b315c610cdcd400fd8f3254569b02dd249bcdd
  workflow_id: samibxp-Y9-50893753
  namespace: ns-f613ee6d
  build: v1
  captured: 2027-01-02
  redaction: 2
  replaces:
  - e2a28e718e2cb7ec12a987a8a9189ab6aa06282a048a025441c0b4780805a37f
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskCompleted(send_reminder).result[0].verdict.disposition
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].detail.arrival
  - ActivityTaskScheduled(record).input[1].detail.choice
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - ActivityTaskScheduled(send_offer).input[0].phase
  - ActivityTaskScheduled(send_reminder).input[0].phase
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(decide).input[0].choice
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
  - WorkflowExecutionStarted.input[0].timing.remind_seconds
- file: LeaseRenewal/ae4fbe9d590056aa.json
  sha256: cec7ed4d576104073cb660f6c274d028e9cd43d1b0cac9d8e5bf991d587e895c
  workflow_id: ffkecxf-sskuqxzo-91572606
  namespace: default
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskScheduled(prepare_offer).input[0].address.lease
  - ActivityTaskScheduled(prepare_offer).input[0].forced[].gates[]
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].address.lease
  - ActivityTaskScheduled(record).input[0].failure.kind
  - ActivityTaskScheduled(record).input[0].forced[].gates[]
  - ActivityTaskScheduled(record).input[0].phase
  - WorkflowExecutionSignaled(report).input[0].status
  - WorkflowExecutionStarted.RenewalLease
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.address.lease
  - WorkflowExecutionStarted.input[0].saga.forced[].gates[]
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/cc4c0d53d1c6262b.json
  sha256: 4546cfc66a718e5300f42e02bcc975d3512d57298055ecae4c075ced8a3d9e72
  workflow_id: samibxp-O02-50893753
  namespace: ns-f613ee6d
  build: v1
  captured: 2027-01-02
  redaction: 2
  replaces:
  - b3178bb1e8c8c844c6fbff789b62194ed8086669c54bdc8a0ed398d44f52443f
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(send_offer).input[0].phase
  - WorkflowExecutionContinuedAsNew.input[0].purpose
  - WorkflowExecutionContinuedAsNew.input[0].saga.phase
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/d6391801e5f297e0.json
  sha256: bfc66a6f5ec6f1f0618ca1fca1bf83b4c528bb95980b9d4483b99582f2d46618
  workflow_id: samibxp-I1-50893753
  namespace: ns-f613ee6d
  build: v1
  captured: 2027-01-02
  redaction: 2
  replaces:
  - ffb5302730ff86662557eee759a85f4c71b288b86492311e7eb9941804f58806
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskCompleted(send_offer).result[0].verdict.reasons[]
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[0].reasons[]
  - ActivityTaskScheduled(send_offer).input[0].phase
  - WorkflowExecutionContinuedAsNew.input[0].purpose
  - WorkflowExecutionContinuedAsNew.input[0].saga.due_at
  - WorkflowExecutionContinuedAsNew.input[0].saga.forced[].gates[]
  - WorkflowExecutionContinuedAsNew.input[0].saga.phase
  - WorkflowExecutionSignaled(report).input[0].status
  - WorkflowExecutionSignaled(retry).input[0].force.gates[]
  - WorkflowExecutionSignaled(retry).input[0].verdict.disposition
  - WorkflowExecutionSignaled(retry).input[0].verdict.forced[]
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/ddbf2ccfa55a6d99.json
  sha256: 59b567c67956454c74ae3894aa68c913c6183d18c1f7f6ca775340f2b313fa47
  workflow_id: samibxp-U4-50893753
  namespace: ns-f613ee6d
  build: v1
  captured: 2027-01-02
  redaction: 2
  replaces:
  - 14872853ddd43dbd2f60b4630c116cb527b56dac4f515fb9076996731c0d8a74
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(send_offer).input[0].phase
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/ddcdc988d8f236fb.json
  sha256: 91ef709691e2323084a92046d1ecb2b0648e5a509adf66ea435bea8ec3c2527a
  workflow_id: bzthfuf-F59-57459898
  namespace: ns-e2c9e79c
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].detail.arrival
  - ActivityTaskScheduled(record).input[1].detail.choice
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - ActivityTaskScheduled(send_offer).input[0].phase
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(decide).input[0].choice
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/eded6ed7891db280.json
  sha256: 62329a34fd75c8b8e72d6ea156140d45972bbe4da2e2904adf0ae765476a39ca
  workflow_id: bzthfuf-O77-57459898
  namespace: ns-e2c9e79c
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(send_offer).input[0].phase
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/f083b53454fe8721.json
  sha256: 4751a3711a583a993861fd524b7c0e79dcc820408413301e0bd7ed2f8385f8e6
  workflow_id: samibxp-E56-50893753
  namespace: ns-f613ee6d
  build: v1
  captured: 2027-01-02
  redaction: 2
  replaces:
  - 08ea74df8863e4866cc0f7f36b3418616ea877ff223a21743c77ec0ffb772627
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].failure.kind
  - ActivityTaskScheduled(record).input[0].phase
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/f5e800eef6752ccf.json
  sha256: c837eab6f1a33c87a16f1f7b20d1db62a5c6bb7142a8e6a979c983e1bf3af562
  workflow_id: bzthfuf-D79-57459898
  namespace: ns-e2c9e79c
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - ActivityTaskCompleted(read_saga).result[0].ends_at
  - ActivityTaskCompleted(read_saga).result[0].offer_sent
  - ActivityTaskCompleted(read_saga).result[0].phase
  - ActivityTaskScheduled(record).input[0].decisions[].arrival
  - ActivityTaskScheduled(record).input[0].decisions[].decision.choice
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].detail.arrival
  - ActivityTaskScheduled(record).input[1].detail.choice
  - ActivityTaskScheduled(record).input[1].detail.no_effect
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionSignaled(decide).input[0].choice
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/f9e5f824912b5da6.json
  sha256: 431dd01c02178fff0905dbdf1e98de28aff056b3a9344c5d937fcccca4fb8d5a
  workflow_id: bzthfuf-Z05-57459898
  namespace: ns-e2c9e79c
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].failure.kind
  - ActivityTaskScheduled(record).input[0].phase
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: LeaseRenewal/faabc6323b5c81f8.json
  sha256: 94f9a9065cbf4d5ea54fe214f1a4bfe6aa2046ed284caa0ae1886dbfe3717d64
  workflow_id: wwsxgbu-H21-54639927
  namespace: ns-ca241aaa
  build: v1
  captured: 2027-01-02
  redaction: 2
  replaces:
  - 48b854ea908d76125244757e70e7ffaafd0f0441c7e87a0055a66996237928e3
  kept:
  - ActivityTaskCompleted(prepare_offer).result[0].status
  - ActivityTaskCompleted(send_offer).result[0].verdict.disposition
  - ActivityTaskScheduled(prepare_offer).input[0].phase
  - ActivityTaskScheduled(record).input[0].phase
  - ActivityTaskScheduled(record).input[1].kind
  - ActivityTaskScheduled(record).input[1].to
  - ActivityTaskScheduled(send_offer).input[0].phase
  - WorkflowExecutionCompleted.result[0]
  - WorkflowExecutionStarted.input[0].purpose
  - WorkflowExecutionStarted.input[0].saga.phase
- file: RenewalScan/46f5363c98914de3.json
  sha256: 1e8e32e18bf275d9856641cd802457c9ddf14efe1ba5e92de97a0883bc5e388f
  workflow_id: xrax-2
  namespace: default
  build: v1
  captured: 2027-01-06
  redaction: 2
- file: RenewalScan/53cd61436e362c28.json
  sha256: 3f507bdce271486ed662bb75c754c24d09ade779edc4fa2d0cf0bc220a9fcdc8
  workflow_id: tkiwo-J96-7d0de8c5
  namespace: ns-f613ee6d
  build: v1
  captured: 2027-01-02
  redaction: 2
  replaces:
  - f2c0a22767f7c2f7fc042c15b62b7d9709a36d7bbddd7d4ac2b79303682ca412
- file: RenewalScan/7a96bafdd8d31a13.json
  sha256: 7a047833ac21bc7a7020fd03196118814935813cbcfd5b4dadb32c5c07519600
  workflow_id: ertsj-C24-d1a39842
  namespace: ns-e2c9e79c
  build: v1
  captured: 2027-01-06
  redaction: 2
  kept:
  - WorkflowExecutionFailed.failure.message
- file: RetrySweep/9fc83f33977de2ef.json
  sha256: 3b5f04c5daa7f89b00ac41933018b05119482c3f2189c8eb9ee27bb263ab0afb
  workflow_id: tkiwo-B83-bcb013a8
  namespace: ns-f613ee6d
  build: v1
  captured: 2027-01-02
  redaction: 2
  replaces:
  - ca8ab7d94fc8635d68f13f1a57a8d84d8306ec7c1ec24763939bbd18212e9b7a
