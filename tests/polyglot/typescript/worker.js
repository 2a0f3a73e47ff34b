// With `bundle`, this compiles the workflows. With a folder, it runs the SDK's own replayer on each file there.
const fs = require('node:fs');
const path = require('node:path');
const { NativeConnection, Worker, bundleWorkflowCode } = require('@temporalio/worker');

const workflowBundle = { codePath: path.join(__dirname, 'bundle.js') };

async function bundle() {
  const { code } = await bundleWorkflowCode({ workflowsPath: path.join(__dirname, 'workflows.ts') });
  fs.writeFileSync(workflowBundle.codePath, code);
}

async function replay(folder) {
  function* histories() {
    for (const file of fs.readdirSync(folder)) {
      yield { workflowId: path.basename(file, '.json'), history: JSON.parse(fs.readFileSync(path.join(folder, file))) };
    }
  }
  for await (const { workflowId, error } of Worker.runReplayHistories({ workflowBundle }, histories())) {
    console.log('VERDICT', workflowId, error ? 'fail' : 'pass');
  }
}

async function serve({ TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_DEPLOYMENT_NAME, TEMPORAL_WORKER_BUILD_ID }) {
  const names = ['step', 'reserve', 'notify', 'screen', 'charge'];
  const options = {
    connection: await NativeConnection.connect({ address: TEMPORAL_ADDRESS }),
    namespace: TEMPORAL_NAMESPACE,
    workflowBundle,
    activities: Object.fromEntries(names.map((name) => [name, async (data) => data])),
    workerDeploymentOptions: TEMPORAL_WORKER_BUILD_ID && {
      useWorkerVersioning: true,
      version: { deploymentName: TEMPORAL_DEPLOYMENT_NAME, buildId: TEMPORAL_WORKER_BUILD_ID },
      defaultVersioningBehavior: 'PINNED',
    },
  };
  await Promise.all(['orders', 'gifts'].map(async (taskQueue) => (await Worker.create({ ...options, taskQueue })).run()));
}

const argument = process.argv[2];
if (argument === 'bundle') bundle();
else if (argument) replay(argument);
else serve(process.env);
