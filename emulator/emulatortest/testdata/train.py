"""Fits y = 3x + 2 with real TensorFlow. The replicas of a job share the folder of this file."""

import fcntl
import json
import os
import pathlib
import re
import time
import urllib.error
import urllib.request

import tensorflow as tf
from tensorflow.python.distribute.failure_handling import failure_handling_util

SHARED = pathlib.Path(__file__).parent
CHECKPOINT = SHARED / "checkpoint.json"
STEPS, HOLD_STEP, RATE = 20, 10, 0.25
SAMPLES = [-1.0, 1.0]
FIRST_PORT = 10000
v1 = tf.compat.v1


def on_loopback(match):
    """Gives each address a port of its own, as TensorFlow binds its port on all the pods' addresses."""
    host, address = match["host"], match[0]
    if host.startswith(os.environ["HOSTNAME"] + "."):
        await_service(host)
    with open(SHARED / "addresses", "a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        known = file.read().split()
        if address not in known:
            known.append(address)
            print(address, file=file)
    return f"127.0.0.1:{FIRST_PORT + known.index(address)}"


def await_service(host):
    """Keeps this replica out of reach until a Service leads to its pod."""
    while True:
        try:
            with urllib.request.urlopen(f"{os.environ['FAKETF_RESOLVER']}?name={host}") as answer:
                if answer.read().decode().split() == [os.environ["FAKETF_BIND"]]:
                    return
        except urllib.error.HTTPError:
            pass
        time.sleep(0.1)


def hold(meanwhile=lambda: None):
    print("holding")
    while (SHARED / "hold").exists() or (SHARED / f"hold-{os.environ['HOSTNAME']}").exists():
        meanwhile()
        time.sleep(0.1)


def restore():
    return json.loads(CHECKPOINT.read_text()) if CHECKPOINT.exists() else (0, [0.0, 0.0])


def save(step, weights):
    CHECKPOINT.write_text(json.dumps([step, weights.numpy().tolist()]))


def descend(weights, samples):
    x = tf.constant(samples)
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(weights[0] * x + weights[1] - (3 * x + 2)))
    return weights.assign_sub(RATE * tape.gradient(loss, weights))


def report(weights, first_step=0):
    print(f"trained from step {first_step}: y = {weights[0]:.2f}x + {weights[1]:.2f}")


def start_server(task):
    server = tf.distribute.Server(task.cluster_spec(), job_name=task.task_type, task_index=task.task_id, protocol="grpc")
    print("serving")
    return server


def parameter_server():
    task = tf.distribute.cluster_resolver.TFConfigClusterResolver()
    if task.task_type not in (None, "chief", "master"):
        start_server(task).join()
    strategy = tf.distribute.ParameterServerStrategy(task)
    coordinator = tf.distribute.coordinator.ClusterCoordinator(strategy)
    first_step, values = restore()
    with strategy.scope():
        weights = tf.Variable(values)

    @tf.function
    def step():
        strategy.run(descend, (weights, SAMPLES))

    for done in range(first_step + 1, STEPS + 1):
        coordinator.schedule(step)
        coordinator.join()
        if done == HOLD_STEP:
            save(done, weights)
            hold(weights.numpy)  # It goes on using the servers, so that it notices their loss.
    report(weights.numpy(), first_step)


def mirror(values):
    """Returns the strategy, this worker's rank, the weights and a step."""
    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    # Each of two workers sees one sample, so neither could find the line alone.
    size = strategy.num_replicas_in_sync
    rank = strategy.cluster_resolver.task_id if size > 1 else 0
    with strategy.scope():
        weights = tf.Variable(values, aggregation=tf.VariableAggregation.MEAN)

    @tf.function
    def step():
        strategy.run(lambda: descend(weights, SAMPLES[rank::size]))

    return strategy, rank, weights, step


def multi_worker():
    first_step, values = restore()
    _, rank, weights, step = mirror(values)
    for done in range(first_step + 1, STEPS + 1):
        step()
        if done == HOLD_STEP:
            if rank == 0:
                save(done, weights)
            hold()
    report(weights.numpy(), first_step)


def preemptible():
    """Trains until it is preempted, and then takes one more step, which is too few without the handler's checkpoint."""
    failure_handling_util.on_gcp = lambda: False  # It would ask Google's metadata server.
    strategy, _, weights, step = mirror([0.0, 0.0])
    with strategy.scope():
        checkpoint = tf.train.Checkpoint(weights=weights)
        handler = tf.distribute.experimental.PreemptionCheckpointHandler(strategy.cluster_resolver, checkpoint, str(SHARED / "model"))
    first_step = handler.total_run_calls
    handler.run(step)
    while first_step == 0:
        handler.run(step)
        if handler.total_run_calls == HOLD_STEP:
            print("holding")
        time.sleep(0.1)
    report(weights.numpy(), first_step)


def sessions():
    """Asynchronous training as it was before the strategies: each worker pushes one step of its own."""
    task = tf.distribute.cluster_resolver.TFConfigClusterResolver()
    server = start_server(task)
    if task.task_type == "ps":
        server.join()
    own = f"/job:{task.task_type}/task:{task.task_id}"
    with tf.Graph().as_default() as graph, graph.device(v1.train.replica_device_setter(cluster=task.cluster_spec(), worker_device=own)):
        weights = tf.Variable([0.0, 0.0])
        step = descend(weights, SAMPLES)
        ready = weights.is_initialized()
    with v1.Session(server.target, graph, config=v1.ConfigProto(device_filters=["/job:ps", own])) as session:
        if task.task_type == "chief":
            session.run(weights.initializer)
        while not session.run(ready):
            time.sleep(0.1)
        session.run(step)
        hold()
        if task.task_type == "chief":
            for _ in range(STEPS):
                session.run(step)
            report(session.run(weights))


def estimator():
    config = tf.estimator.RunConfig(model_dir=str(SHARED / "model"))

    class Hold(tf.estimator.SessionRunHook):
        held = False

        def after_run(self, run_context, run_values):
            if not self.held:
                self.held = True
                hold()
            if not config.is_chief:
                run_context.request_stop()

    def model(features, mode):
        weights = v1.get_variable("weights", initializer=[0.0, 0.0], use_resource=True)
        with tf.control_dependencies([descend(weights, SAMPLES)] if mode == tf.estimator.ModeKeys.TRAIN else []):
            step = v1.assign_add(v1.train.get_global_step(), 1)
        return tf.estimator.EstimatorSpec(mode, loss=tf.reduce_sum(features), train_op=step)

    def no_input():
        return tf.zeros([1])

    trained = tf.estimator.Estimator(model, config=config)
    tf.estimator.train_and_evaluate(
        trained,
        tf.estimator.TrainSpec(no_input, max_steps=STEPS, hooks=[Hold()]),
        tf.estimator.EvalSpec(no_input, steps=1, start_delay_secs=0, throttle_secs=1),
    )
    if config.is_chief:
        report(trained.get_variable_value("weights"))


if "TF_CONFIG" in os.environ:
    os.environ["TF_CONFIG"] = re.sub(r'(?<=")(?P<host>[a-z0-9.-]+):\d+(?=")', on_loopback, os.environ["TF_CONFIG"])
programs = {
    "ParameterServer": parameter_server,
    "MultiWorker": multi_worker,
    "Preemptible": preemptible,
    "Sessions": sessions,
    "Estimator": estimator,
}
programs[json.loads(os.environ["FAKETF_SCRIPT"])["strategy"]]()
