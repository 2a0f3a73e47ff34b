// The parcel worker in Go, on the plain SDK, with nothing of pinwatch's in it.
//
// COURIER_ONLY=activities or nexus leaves the other kinds of task to somebody else, and COURIER_SLOTS
// limits the activities that run at once.
package main

import (
	"context"
	"log"
	"os"
	"strconv"
	"time"

	"github.com/nexus-rpc/sdk-go/nexus"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

var build = os.Getenv("TEMPORAL_WORKER_BUILD_ID")

// Parcel sleeps until it is told to go, and says which build finished it.
func Parcel(ctx workflow.Context) (string, error) {
	workflow.GetSignalChannel(ctx, "go").Receive(ctx, nil)
	ctx = workflow.WithStartToCloseTimeout(ctx, 20*time.Second)
	var finisher string
	err := workflow.ExecuteActivity(ctx, "whoami").Get(ctx, &finisher)
	return finisher, err
}

func whoami(context.Context) (string, error) { return build, nil }

func waitForFile(_ context.Context, path string) (string, error) {
	if err := os.WriteFile(path+".waiting", nil, 0o600); err != nil {
		return "", err
	}
	for {
		if _, err := os.Stat(path); err == nil {
			return "finished", nil
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func track(context.Context, string, nexus.StartOperationOptions) (string, error) { return build, nil }

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	temporal, err := client.Dial(client.Options{
		HostPort:  os.Getenv("TEMPORAL_ADDRESS"),
		Namespace: os.Getenv("TEMPORAL_NAMESPACE"),
	})
	must(err)
	only, queue := os.Getenv("COURIER_ONLY"), os.Getenv("COURIER_QUEUE")
	slots, _ := strconv.Atoi(os.Getenv("COURIER_SLOTS"))
	courier := worker.New(temporal, queue, worker.Options{
		DeploymentOptions: worker.DeploymentOptions{
			UseVersioning: true,
			Version: worker.WorkerDeploymentVersion{
				DeploymentName: os.Getenv("TEMPORAL_DEPLOYMENT_NAME"),
				BuildID:        build,
			},
			DefaultVersioningBehavior: workflow.VersioningBehaviorPinned,
		},
		DisableWorkflowWorker:              only != "",
		LocalActivityWorkerOnly:            only == "nexus",
		MaxConcurrentActivityExecutionSize: slots,
	})
	switch only {
	case "nexus":
		service := nexus.NewService("tracking")
		must(service.Register(nexus.NewSyncOperation("track", track)))
		courier.RegisterNexusService(service)
	case "":
		courier.RegisterWorkflow(Parcel)
		fallthrough
	default:
		courier.RegisterActivity(whoami)
		courier.RegisterActivityWithOptions(waitForFile, activity.RegisterOptions{Name: "wait_for_file"})
	}
	must(courier.Start())
	log.Println("ready on", queue)
	<-worker.InterruptCh()
	courier.Stop()
}
