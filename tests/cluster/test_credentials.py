"""mTLS with a private CA, and API keys: demanded for real, and rotated under a worker and the operator."""

import base64

from pinwatch.local.processes import eventually, free_port
from pinwatch.local.temporal import set_current
from tests.support.checking import check, run_printed, until_found
from tests.support.gateway import Authority, Gateway
from tests.support.operator import Operator


def secret(site, name, files):
    site.cluster.apply(
        site.object("v1", "Secret", name, data={k: base64.b64encode(v).decode() for k, v in files.items()})
    )


def tls_files(gateway, name):
    return dict(
        zip(
            ("tls.crt", "tls.key", "ca.crt"),
            (*gateway.authority.issue(name), gateway.authority.pem),
            strict=True,
        )
    )


def mount(folder, files):
    """As the controller mounts the Secret, with the variables that it sets. It sets none for the CA."""
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return {
        "TEMPORAL_TLS": "true",
        "TEMPORAL_TLS_CLIENT_CERT_PATH": str(folder / "tls.crt"),
        "TEMPORAL_TLS_CLIENT_KEY_PATH": str(folder / "tls.key"),
    }


async def works(fleet):
    return await (await fleet.run("Errand", "whoami", [], None)).result() == "v1"


async def test_mutual_tls(cluster, temporal, fleet, site, tmp_path):
    async with Gateway(temporal.address, mutual=True, accepted={"first"}) as gateway:
        through = {"TEMPORAL_ADDRESS": gateway.address}
        env = through | mount(tmp_path, tls_files(gateway, "first"))
        worker = await fleet.release("v1", env=env)
        assert await works(fleet)
        assert (await check(fleet.client, env=env)).code == 0
        anonymous = through | {"TEMPORAL_TLS_SERVER_CA_CERT_PATH": str(tmp_path / "ca.crt")}
        assert (await check(fleet.client, env=anonymous)).code == 2

        secret(site, "client", tls_files(gateway, "first"))
        site.declare(
            current="v1", connection={"hostPort": gateway.address, "mutualTLSSecretRef": {"name": "client"}}
        )
        site.up("v1")
        granted = [{"namespace": site.namespace, "name": "client"}]
        with Operator(cluster, tmp_path, watchNamespaces=[site.namespace], secrets=granted) as operator:
            await operator.reports()
            gateway.accepted.add("second")
            mount(tmp_path, tls_files(gateway, "second"))
            await worker.wait_for(
                lambda: worker.output.count("ready on") == 2, "the worker to use the new certificate"
            )
            gateway.accepted.remove("first")
            assert await works(fleet)

            await operator.until("pinwatch_unknown", lambda count: count > 0)
            secret(site, "client", tls_files(gateway, "second"))
            await operator.reports()


async def test_a_ca_that_issued_only_the_client_certificate(cluster, temporal, fleet, site, tmp_path):
    """As with Temporal Cloud and cert-manager: the server's certificate comes from a public root."""
    async with Gateway(temporal.address, mutual=True, accepted={"workers"}) as gateway:
        (tmp_path / "roots.crt").write_bytes(gateway.authority.pem)
        files = tls_files(gateway, "workers") | {"ca.crt": Authority("another").pem}
        env = {"TEMPORAL_ADDRESS": gateway.address} | mount(tmp_path, files)
        roots = {"SSL_CERT_FILE": str(tmp_path / "roots.crt")}
        await fleet.release("v1", env=env | roots)
        assert (await check(fleet.client, env=env)).code == 2

        secret(site, "client", files)
        connection = {"hostPort": gateway.address, "mutualTLSSecretRef": {"name": "client"}}
        site.declare(current="v1", connection=connection)
        site.up("v1")
        assert (await check(None, "--kube", "-n", site.namespace, env=site.env | roots)).code == 0


async def test_empty_variables_count_as_unset(fleet):
    names = ("API_KEY", "PROFILE", "TLS", "TLS_CLIENT_CERT_DATA", "TLS_SERVER_NAME")
    empty = {f"TEMPORAL_{name}": "" for name in names}
    await fleet.release("v1", env=empty)
    assert (await check(fleet.client, env=empty)).code == 0


async def test_api_key(cluster, temporal, fleet, site, tmp_path):
    async with Gateway(temporal.address, mutual=False, accepted={"first", "workers"}) as gateway:
        (tmp_path / "roots.crt").write_bytes(gateway.authority.pem)
        # As the controller sets them: the key alone must turn TLS on. The CA stands in for a public one.
        roots = {"SSL_CERT_FILE": str(tmp_path / "roots.crt")}
        env = roots | {"TEMPORAL_ADDRESS": gateway.address, "TEMPORAL_API_KEY": "workers"}
        await fleet.release("v1", env=env)
        assert await works(fleet)
        refused = fleet.launch("v2", env=env | {"TEMPORAL_API_KEY": "wrong-key"})
        await eventually(lambda: refused.popen.poll() is not None, "the worker to give up")
        assert (
            refused.popen.returncode,
            "wrong-key" in refused.output,
            "not accepted" in refused.output,
        ) == (2, False, True)

        gateway.refused_methods.add("ListSchedules")
        partly = await check(fleet.client, env=env)
        assert (partly.code, [unknown["cause"] for unknown in partly.json["unknown"]]) == (
            2,
            ["call not allowed"],
        )
        assert len(partly.json["versions"]) == 1
        gateway.refused_methods.clear()

        secret(site, "key", {"token": b"first\n"})
        site.declare(
            current="v1",
            connection={"hostPort": gateway.address, "apiKeySecretRef": {"name": "key", "key": "token"}},
        )
        site.up("v1")
        with Operator(cluster, tmp_path, env=roots, watchNamespaces=[site.namespace]) as operator:
            await operator.process.wait_for(
                lambda: "cannot get Secret key" in operator.process.output, "the missing grant"
            )
        granted = [{"namespace": site.namespace, "name": "key"}]
        with Operator(
            cluster, tmp_path, env=roots, watchNamespaces=[site.namespace], secrets=granted
        ) as operator:
            await operator.reports()
            gateway.accepted = {"second", "workers"}
            await operator.until("pinwatch_unknown", lambda count: count > 0)
            secret(site, "key", {"token": b"second"})
            await operator.reports()


async def test_on_call_needs_no_credentials_and_no_edits_to_the_printed_commands(
    temporal, fleet, site, tmp_path
):
    fleet.launch("v2")
    old = await fleet.release("v1")
    run = await fleet.sleeper()
    await set_current(fleet.client, fleet.deployment, "v2")
    old.kill()
    async with Gateway(temporal.address, mutual=True, accepted={"workers"}) as gateway:
        secret(site, "client", tls_files(gateway, "workers"))
        # Nothing listens at the Connection's own address, as if it could be reached only inside the cluster.
        inside = f"{gateway.address.rpartition(':')[0]}:{free_port()}"
        site.declare(current="v2", connection={"hostPort": inside, "mutualTLSSecretRef": {"name": "client"}})
        site.up("v2")
        site.scale_to_zero("v1")
        context = site.cluster.kubectl("config", "current-context").strip()
        flags = ("--kube", "-n", site.namespace, "--address", gateway.address, "--context", context)
        result = await until_found(None, "OrphanedPinnedWorkflows", *flags, env=site.env)
        restore, rescue = result.json["findings"][0]["commands"]
        assert f"--context {context}" in restore
        assert "Add --yes" in await run_printed(restore, site.env)
        await run_printed(f"{rescue} --yes --journal {tmp_path}/journal", site.env)
    await run.signal("go")
    assert await run.result() == "v2"
