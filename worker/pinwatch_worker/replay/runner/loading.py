"""Import the code under test: a WorkerApp with its plugins, or modules of plain SDK workflows."""

from __future__ import annotations

import importlib
import inspect
import pkgutil
from collections.abc import Iterable, Iterator
from types import FunctionType, ModuleType
from typing import Any

from temporalio import client, worker
from temporalio.service import ConnectConfig, ServiceClient

from pinwatch_worker.replay.protocol import LIBRARY_WORKFLOWS, Code, Refusal
from pinwatch_worker.replay.runner.candidate import LoadedCode
from pinwatch_worker.replay.sdk import activity_definition, workflow_definition


async def load_candidate(code: Code) -> LoadedCode:
    candidate = await _from_app(code.app) if code.app else _from_modules(code.modules)
    if not candidate.workflows:
        raise Refusal(f"{code.app or ', '.join(code.modules)} has no workflows")
    return candidate


async def _from_app(reference: str) -> LoadedCode:
    module, _, attribute = reference.partition(":")
    if not (module and attribute):
        raise Refusal(f"{reference!r} is not of the form MODULE:ATTR, such as shop.app:app")
    # Known by its fields: the class belongs to whichever pinwatch_worker the candidate has.
    app: Any = getattr(_import(module), attribute, None)
    if not hasattr(app, "all_workflows"):
        raise Refusal(f"{module} has no WorkerApp named {attribute}")
    options = {
        name: getattr(app, name)
        for name in ("data_converter", "interceptors", "workflow_runner", "workflow_failure_exception_types")
    }
    if not getattr(app, "plugins", ()):
        activities: Any = {queue.name: _by_name(queue.activities) for queue in app.queues}
        return LoadedCode(app.all_workflows, options, (), app.data_converter, activities)
    try:
        return await _with_plugins(app, options)
    except Exception as error:
        raise Refusal(f"a plugin of {reference} raised {type(error).__name__}: {error}") from error


async def _with_plugins(app: Any, options: dict[str, Any]) -> LoadedCode:
    """A plugin for workers configures replay itself. One for clients alone reaches it as it does a worker."""
    for_workers: list[Any] = [plugin for plugin in app.plugins if isinstance(plugin, worker.Plugin)]
    for_clients = [plugin for plugin in app.plugins if isinstance(plugin, client.Plugin)]
    unconnected = await ServiceClient.connect(ConnectConfig(target_host="localhost:0", lazy=True))

    def client_with(plugins: list[Any]) -> client.Client:
        return client.Client(unconnected, data_converter=app.data_converter, plugins=plugins)

    plain = client_with([plugin for plugin in for_clients if plugin not in for_workers])
    shared = [
        each
        for each in plain.config(active_config=True)["interceptors"]
        if isinstance(each, worker.Interceptor)
    ]
    options |= {
        "data_converter": plain.data_converter,
        "interceptors": [*shared, *app.interceptors],
        "plugins": for_workers,
    }
    replayed = worker.Replayer(workflows=app.all_workflows, **options).config(active_config=True)

    added = [cls for cls in replayed["workflows"] if cls not in app.all_workflows]
    candidate = LoadedCode(app.all_workflows, options, added, replayed["data_converter"])
    defaults = {name: each.default for name, each in inspect.signature(worker.Worker).parameters.items()}
    try:
        for queue in app.queues:
            config: Any = defaults | queue.worker_options | {"client": client_with(for_clients)}
            config |= {"task_queue": queue.name, "workflows": [*queue.workflows]}
            config["activities"] = [*queue.activities]
            for plugin in for_workers:
                config = plugin.configure_worker(config)
            candidate.activities[queue.name] = _by_name(config["activities"])
    except Exception as error:  # It may need credentials for that, which replay itself does not.
        candidate.activities_unknown = f"a plugin raised {type(error).__name__} when asked for its activities"
    return candidate


def _by_name(functions: Iterable[Any]) -> dict[str | None, Any]:
    return {definition.name: definition for definition in map(activity_definition, functions) if definition}


def _from_modules(names: Iterable[str]) -> LoadedCode:
    candidate = LoadedCode(list(dict.fromkeys(cls for name in names for cls in _workflows_in(name))))
    values = [value for module in candidate.modules().values() for value in vars(module).values()]
    values += [member for value in values if isinstance(value, type) for member in vars(value).values()]
    candidate.activities[None] = _by_name(value for value in values if isinstance(value, FunctionType))
    return candidate


def _workflows_in(name: str) -> list[type]:
    module = _import(name)
    found = list(_defined(module))
    if not found:  # A package that does not export its workflows.
        for child in pkgutil.iter_modules(getattr(module, "__path__", ())):
            if not child.name.startswith("_"):
                found += _defined(_import(f"{name}.{child.name}"))
    if not found:
        raise Refusal(f"{name} has no @workflow.defn class")
    return found


def _defined(module: ModuleType) -> Iterator[type]:
    for value in vars(module).values():
        if (definition := workflow_definition(value)) and definition.name not in LIBRARY_WORKFLOWS:
            yield value


def _import(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        hint = " (give a module, such as shop.flows, not a file)" if name.endswith(".py") else ""
        raise Refusal(f"cannot import {name}: {type(error).__name__}: {error}{hint}") from error
