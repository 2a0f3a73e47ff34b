// An order worker on the plain Go SDK. See ../changes.py for how its changes are chosen.
//
// With a folder as its argument, it runs the SDK's own replayer on each file there.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"google.golang.org/protobuf/proto"
)

func step(_ context.Context, data any) (any, error) {
	if path := os.Getenv("ACTIVITY_LOG"); path != "" {
		_, err := net.DialTimeout("tcp", os.Getenv("DATABASE"), time.Second)
		return data, os.WriteFile(path, fmt.Appendf(nil, "%v reached the database: %t", data, err == nil), 0o600)
	}
	return data, nil
}

func remote(ctx context.Context, data any) (any, error) { return step(ctx, data) }

func changes(ctx workflow.Context) func(string) bool {
	id := workflow.GetInfo(ctx).WorkflowExecution.ID
	return func(name string) bool { return id == name || os.Getenv("CHANGE") == name }
}

func pick[T any](changed bool, now, before T) T {
	if changed {
		return now
	}
	return before
}

func Order(ctx workflow.Context, cents int) (string, error) {
	is := changes(ctx)
	ctx = workflow.WithStartToCloseTimeout(ctx, pick(is("timeout"), time.Hour, time.Minute))
	if is("retry-policy") {
		ctx = workflow.WithRetryPolicy(ctx, temporal.RetryPolicy{MaximumAttempts: 2})
	}
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{StartToCloseTimeout: time.Minute})
	call := func(name string, data any) { _ = workflow.ExecuteActivity(ctx, name, data).Get(ctx, nil) }
	local := func(data string) { _ = workflow.ExecuteLocalActivity(ctx, step, data).Get(ctx, nil) }
	address := "unknown"
	if !is("update-handler-removed") {
		_ = workflow.SetUpdateHandler(ctx, "move", func(_ workflow.Context, to string) (string, error) {
			from := address
			address = to
			return pick(is("update-result"), to, from), nil
		})
	}
	if is("new-signal") {
		workflow.Go(ctx, func(ctx workflow.Context) { workflow.GetSignalChannel(ctx, "other").Receive(ctx, nil) })
	}
	if is("logging") {
		workflow.GetLogger(ctx).Info("started")
	}

	if !is("local-removed") {
		local("normalise")
	}
	var token string
	_ = workflow.SideEffect(ctx, func(workflow.Context) any { return rand.Text() }).Get(&token)
	call(pick(is("activities-swapped"), "notify", "reserve"), token)
	if is("returns-early") {
		return "early", nil
	}
	if is("panics") {
		panic("no stock")
	}
	if is("exits") {
		log.Fatal("out of cheese")
	}
	if is("timer-added") || is("new-patch") && workflow.GetVersion(ctx, "pause", workflow.DefaultVersion, 1) == 1 {
		_ = workflow.Sleep(ctx, time.Second)
	}
	if !is("activity-removed") {
		call(pick(is("activities-swapped"), "reserve", pick(is("activity-renamed"), "charge", "notify")), "b")
	}
	if is("activity-added") {
		call("notify", "again")
	}
	if !is("patch-removed") && workflow.GetVersion(ctx, "screening", workflow.DefaultVersion, 1) == 1 {
		call("screen", cents)
	}
	if !is("timer-removed") {
		_ = workflow.Sleep(ctx, pick(is("timer-length"), time.Hour, 10*time.Millisecond))
	}
	if is("local-added") || is("open-local-added") {
		local("pay")
	}
	if is("open-step-added") {
		call("notify", "waiting")
	}
	if is("open-returns") {
		return "gone", nil
	}
	if !is("wait-dropped") {
		workflow.GetSignalChannel(ctx, "approve").Receive(ctx, nil)
	}
	if is("crashes-on-approval") {
		panic("approved")
	}

	payment := map[string]any{"cents": pick(is("amount"), 100*cents, cents)}
	if is("payee-added") {
		payment["other"] = 5
	}
	if is("field-added") {
		payment["note"] = ""
	}
	_ = workflow.ExecuteActivity(pick(is("queue"), workflow.WithTaskQueue(ctx, "bank"), ctx), "charge", payment).Get(ctx, nil)
	if !is("child-removed") {
		gifts := workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{TaskQueue: "gifts"})
		name, wish := pick(is("child-renamed"), "Loop", "Gift"), pick(is("child-argument"), "coal", "book")
		_ = workflow.ExecuteChildWorkflow(gifts, name, wish).Get(ctx, nil)
	}
	if !is("memo-removed") {
		_ = workflow.UpsertMemo(ctx, map[string]any{"paid": cents})
	}
	if is("last-step-added") {
		call("notify", "done")
	}
	if is("never-ends") {
		_ = workflow.Await(ctx, func() bool { return false })
	}
	if is("fails-now") {
		return "", errors.New("declined")
	}
	return pick(is("result"), "nowhere", address), nil
}

func Gift(_ workflow.Context, wish string) (string, error) { return "wrapped " + wish, nil }

func Loop(ctx workflow.Context, turns int) (int, error) {
	is := changes(ctx)
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{StartToCloseTimeout: time.Minute})
	_ = workflow.ExecuteLocalActivity(ctx, step, turns).Get(ctx, nil)
	if turns == 0 || is("loop-ends") {
		return 0, nil
	}
	return 0, workflow.NewContinueAsNewError(ctx, "Loop", pick(is("loop-argument"), 7, turns-1))
}

// wrapping stands for compression, and with a nonce for encryption.
type wrapping struct{ nonce bool }

func (w wrapping) Encode(payloads []*commonpb.Payload) (encoded []*commonpb.Payload, err error) {
	for _, payload := range payloads {
		data, _ := proto.MarshalOptions{Deterministic: true}.Marshal(payload)
		metadata := map[string][]byte{"encoding": []byte("binary/wrapped"), "nonce": []byte(pick(w.nonce, rand.Text(), ""))}
		encoded = append(encoded, &commonpb.Payload{Metadata: metadata, Data: append(metadata["nonce"], data...)})
	}
	return encoded, nil
}

func (wrapping) Decode(payloads []*commonpb.Payload) (decoded []*commonpb.Payload, err error) {
	for _, payload := range payloads {
		if string(payload.Metadata["encoding"]) == "binary/wrapped" {
			inner := &commonpb.Payload{}
			err = errors.Join(err, proto.Unmarshal(payload.Data[len(payload.Metadata["nonce"]):], inner))
			payload = inner
		}
		decoded = append(decoded, payload)
	}
	return decoded, err
}

func replay(folder string) {
	replayer := worker.NewWorkflowReplayer()
	for _, each := range []any{Order, Gift, Loop} {
		replayer.RegisterWorkflow(each)
	}
	files, _ := filepath.Glob(filepath.Join(folder, "*.json"))
	for _, path := range files {
		name := strings.TrimSuffix(filepath.Base(path), ".json")
		file, _ := os.Open(path)
		history, err := client.HistoryFromJSON(file, client.HistoryJSONOptions{})
		_ = file.Close()
		if err == nil {
			run := history.Events[0].GetWorkflowExecutionStartedEventAttributes().OriginalExecutionRunId
			options := worker.ReplayWorkflowHistoryOptions{OriginalExecution: workflow.Execution{ID: name, RunID: run}}
			err = replayer.ReplayWorkflowHistoryWithOptions(nil, history, options)
		}
		fmt.Println("VERDICT", name, pick(err == nil, "pass", "fail"))
	}
}

func main() {
	if len(os.Args) > 1 {
		replay(os.Args[1])
		return
	}
	options := client.Options{HostPort: os.Getenv("TEMPORAL_ADDRESS"), Namespace: os.Getenv("TEMPORAL_NAMESPACE")}
	if codec := os.Getenv("CODEC"); codec != "" {
		options.DataConverter = converter.NewCodecDataConverter(converter.GetDefaultDataConverter(), wrapping{codec == "random"})
	}
	temporalClient, err := client.Dial(options)
	if err != nil {
		log.Fatal(err)
	}
	var settings worker.Options
	if build := os.Getenv("TEMPORAL_WORKER_BUILD_ID"); build != "" {
		settings.DeploymentOptions = worker.DeploymentOptions{
			UseVersioning:             true,
			Version:                   worker.WorkerDeploymentVersion{DeploymentName: os.Getenv("TEMPORAL_DEPLOYMENT_NAME"), BuildID: build},
			DefaultVersioningBehavior: workflow.VersioningBehaviorPinned,
		}
	}
	orders, gifts := worker.New(temporalClient, "orders", settings), worker.New(temporalClient, "gifts", settings)
	orders.RegisterWorkflow(Order)
	orders.RegisterWorkflow(Loop)
	gifts.RegisterWorkflow(Gift)
	for _, name := range []string{"reserve", "notify", "screen", "charge"} {
		orders.RegisterActivityWithOptions(remote, activity.RegisterOptions{Name: name})
	}
	if err := errors.Join(gifts.Start(), orders.Run(worker.InterruptCh())); err != nil {
		log.Fatal(err)
	}
}
