// An order worker on the plain TypeScript SDK. See ../changes.py for how its changes are chosen.
import * as wf from '@temporalio/workflow';

type Steps = Record<string, (data: unknown) => Promise<unknown>>;

const is = (name: string): boolean => wf.workflowInfo().workflowId === name;
const local = wf.proxyLocalActivities<Steps>({ startToCloseTimeout: '1m' });

export async function Order(cents: number): Promise<string> {
  const options = {
    startToCloseTimeout: is('timeout') ? 3_600_000 : 60_000,
    retry: is('retry-policy') ? { maximumAttempts: 2 } : undefined,
  };
  const call = wf.proxyActivities<Steps>(options);
  let address = 'unknown';
  let approved = false;
  wf.setHandler(wf.defineSignal('approve'), () => void (approved = true));
  if (!is('update-handler-removed')) {
    wf.setHandler(wf.defineUpdate<string, [string]>('move'), (to) => {
      const from = address;
      address = to;
      return is('update-result') ? to : from;
    });
  }
  if (is('new-signal')) wf.setHandler(wf.defineSignal('other'), () => {});
  if (is('logging')) wf.log.info('started');

  if (!is('local-removed')) await local.step('normalise');
  await call[is('activities-swapped') ? 'notify' : 'reserve'](wf.uuid4());
  if (is('returns-early')) return 'early';
  if (is('panics')) throw new Error('no stock');
  if (is('timer-added') || (is('new-patch') && wf.patched('pause'))) await wf.sleep(1000);
  if (!is('activity-removed')) {
    await call[is('activities-swapped') ? 'reserve' : is('activity-renamed') ? 'charge' : 'notify']('b');
  }
  if (is('activity-added')) await call.notify('again');
  if (!is('patch-removed') && wf.patched('screening')) await call.screen(cents);
  if (!is('timer-removed')) await wf.sleep(is('timer-length') ? '1h' : 10);
  if (is('local-added') || is('open-local-added')) await local.step('pay');
  if (is('open-step-added')) await call.notify('waiting');
  if (is('open-returns')) return 'gone';
  if (!is('wait-dropped')) await wf.condition(() => approved);

  await wf.proxyActivities<Steps>({ ...options, taskQueue: is('queue') ? 'bank' : undefined }).charge({
    cents: is('amount') ? 100 * cents : cents,
    ...(is('payee-added') && { other: 5 }),
    ...(is('field-added') && { note: '' }),
  });
  if (!is('child-removed')) {
    const args = [is('child-argument') ? 'coal' : 'book'];
    await wf.executeChild(is('child-renamed') ? 'Loop' : 'Gift', { args, taskQueue: 'gifts' });
  }
  if (!is('memo-removed')) wf.upsertMemo({ paid: cents });
  if (is('last-step-added')) await call.notify('done');
  if (is('never-ends')) await wf.condition(() => false);
  if (is('fails-now')) throw wf.ApplicationFailure.create({ message: 'declined' });
  return is('result') ? 'nowhere' : address;
}

export async function Gift(wish: string): Promise<string> {
  return `wrapped ${wish}`;
}

export async function Loop(turns: number): Promise<number> {
  await local.step(turns);
  if (turns === 0 || is('loop-ends')) return 0;
  return wf.continueAsNew(is('loop-argument') ? 7 : turns - 1);
}
