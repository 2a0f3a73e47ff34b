// An order worker on the plain Java SDK. See ../changes.py for how its changes are chosen.
//
// With a folder as its argument, it runs the SDK's own replay on each file there.
import io.temporal.activity.*;
import io.temporal.client.*;
import io.temporal.common.*;
import io.temporal.common.converter.EncodedValues;
import io.temporal.failure.ApplicationFailure;
import io.temporal.serviceclient.*;
import io.temporal.worker.*;
import io.temporal.workflow.*;
import java.nio.file.*;
import java.time.Duration;
import java.util.*;

public class Orders {
  static boolean is(String name) {
    return Workflow.getInfo().getWorkflowId().equals(name);
  }

  static void local(Object data) {
    var options = LocalActivityOptions.newBuilder().setStartToCloseTimeout(Duration.ofMinutes(1)).build();
    Workflow.newUntypedLocalActivityStub(options).execute("step", Object.class, data);
  }

  static void call(String name, Object data) {
    var options = ActivityOptions.newBuilder().setStartToCloseTimeout(Duration.ofMinutes(is("timeout") ? 60 : 1));
    if (is("retry-policy")) options.setRetryOptions(RetryOptions.newBuilder().setMaximumAttempts(2).build());
    if (is("queue") && name.equals("charge")) options.setTaskQueue("bank");
    Workflow.newUntypedActivityStub(options.build()).execute(name, Object.class, data);
  }

  @WorkflowInterface
  public interface Order {
    @WorkflowMethod
    String run(int cents);

    @SignalMethod
    void approve();
  }

  public interface Moving {
    @UpdateMethod
    String move(String to);
  }

  public static class OrderImpl implements Order {
    String address = "unknown";
    boolean approved;

    public void approve() {
      approved = true;
    }

    public class Mover implements Moving {
      public String move(String to) {
        String from = address;
        address = to;
        return is("update-result") ? to : from;
      }
    }

    public String run(int cents) {
      if (!is("update-handler-removed")) Workflow.registerListener(new Mover());
      if (is("new-signal")) Workflow.registerListener((DynamicSignalHandler) (name, arguments) -> {});
      if (is("logging")) Workflow.getLogger(Orders.class).info("started");

      if (!is("local-removed")) local("normalise");
      String token = Workflow.sideEffect(String.class, () -> UUID.randomUUID().toString());
      call(is("activities-swapped") ? "notify" : "reserve", token);
      if (is("returns-early")) return "early";
      if (is("panics")) throw new IllegalStateException("no stock");
      if (is("timer-added") || is("new-patch") && Workflow.getVersion("pause", Workflow.DEFAULT_VERSION, 1) == 1) {
        Workflow.sleep(1000);
      }
      if (!is("activity-removed")) {
        call(is("activities-swapped") ? "reserve" : is("activity-renamed") ? "charge" : "notify", "b");
      }
      if (is("activity-added")) call("notify", "again");
      if (!is("patch-removed") && Workflow.getVersion("screening", Workflow.DEFAULT_VERSION, 1) == 1) {
        call("screen", cents);
      }
      if (!is("timer-removed")) Workflow.sleep(is("timer-length") ? 3_600_000 : 10);
      if (is("local-added") || is("open-local-added")) local("pay");
      if (is("open-step-added")) call("notify", "waiting");
      if (is("open-returns")) return "gone";
      if (!is("wait-dropped")) Workflow.await(() -> approved);

      Map<String, Object> payment = new TreeMap<>(Map.of("cents", is("amount") ? 100 * cents : cents));
      if (is("payee-added")) payment.put("other", 5);
      if (is("field-added")) payment.put("note", "");
      call("charge", payment);
      if (!is("child-removed")) {
        var gifts = ChildWorkflowOptions.newBuilder().setTaskQueue("gifts").build();
        Workflow.newUntypedChildWorkflowStub(is("child-renamed") ? "Loop" : "Gift", gifts)
            .execute(String.class, is("child-argument") ? "coal" : "book");
      }
      if (!is("memo-removed")) Workflow.upsertMemo(Map.of("paid", cents));
      if (is("last-step-added")) call("notify", "done");
      if (is("never-ends")) Workflow.await(() -> false);
      if (is("fails-now")) throw ApplicationFailure.newFailure("declined", "Declined");
      return is("result") ? "nowhere" : address;
    }
  }

  @WorkflowInterface
  public interface Gift {
    @WorkflowMethod
    String run(String wish);
  }

  public static class GiftImpl implements Gift {
    public String run(String wish) {
      return "wrapped " + wish;
    }
  }

  @WorkflowInterface
  public interface Loop {
    @WorkflowMethod
    int run(int turns);
  }

  public static class LoopImpl implements Loop {
    public int run(int turns) {
      local(turns);
      if (turns > 0 && !is("loop-ends")) Workflow.continueAsNew(is("loop-argument") ? 7 : turns - 1);
      return 0;
    }
  }

  public static class Step implements DynamicActivity {
    public Object execute(EncodedValues arguments) {
      return arguments.get(0, Object.class);
    }
  }

  public static void main(String[] arguments) throws Exception {
    Map<String, String> variables = System.getenv();
    var target = WorkflowServiceStubsOptions.newBuilder().setTarget(variables.get("TEMPORAL_ADDRESS")).build();
    var namespace = WorkflowClientOptions.newBuilder().setNamespace(variables.get("TEMPORAL_NAMESPACE")).build();
    var factory = WorkerFactory.newInstance(WorkflowClient.newInstance(WorkflowServiceStubs.newServiceStubs(target), namespace));
    var options = WorkerOptions.newBuilder();
    if (variables.containsKey("TEMPORAL_WORKER_BUILD_ID")) {
      var version = new WorkerDeploymentVersion(variables.get("TEMPORAL_DEPLOYMENT_NAME"), variables.get("TEMPORAL_WORKER_BUILD_ID"));
      options.setDeploymentOptions(
          WorkerDeploymentOptions.newBuilder()
              .setUseVersioning(true)
              .setVersion(version)
              .setDefaultVersioningBehavior(VersioningBehavior.PINNED)
              .build());
    }
    Worker orders = factory.newWorker("orders", options.build());
    orders.registerWorkflowImplementationTypes(OrderImpl.class, LoopImpl.class);
    orders.registerActivitiesImplementations(new Step());
    Worker gifts = factory.newWorker("gifts", options.build());
    gifts.registerWorkflowImplementationTypes(GiftImpl.class);
    if (arguments.length == 0) {
      factory.start();
      return;
    }
    for (Path file : Files.newDirectoryStream(Path.of(arguments[0]))) {
      String name = file.getFileName().toString().replace(".json", ""), verdict = "pass";
      // The SDK's own fromJson needs a library that it does not bring along.
      var events = io.temporal.api.history.v1.History.newBuilder();
      com.google.protobuf.util.JsonFormat.parser().ignoringUnknownFields().merge(Files.readString(file), events);
      try {
        var history = new WorkflowExecutionHistory(events.build(), name);
        (name.startsWith("gift") ? gifts : orders).replayWorkflowExecution(history);
      } catch (Exception error) {
        verdict = "fail";
      }
      System.out.println("VERDICT " + name + " " + verdict);
    }
    System.exit(0);
  }
}
