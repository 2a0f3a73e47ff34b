"""A gRPC server that demands a client certificate or an API key, in front of a real Temporal server.

The development server has no TLS of its own.
"""

import ipaddress
from datetime import UTC, datetime, timedelta

import grpc
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from pinwatch.local.processes import free_port


class Authority:
    def __init__(self, name):
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        self.pem = self._sign(self._name, self._key, x509.BasicConstraints(ca=True, path_length=None))

    def issue(self, name):
        """A certificate and its key, valid for loopback."""
        key = ec.generate_private_key(ec.SECP256R1())
        loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
        certificate = self._sign(
            x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)]), key, loopback
        )
        pem, pkcs8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
        return certificate, key.private_bytes(pem, pkcs8, serialization.NoEncryption())

    def _sign(self, subject, key, extension):
        now, day = datetime.now(UTC), timedelta(days=1)
        builder = x509.CertificateBuilder(
            self._name, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        certificate = builder.add_extension(extension, critical=False).sign(self._key, hashes.SHA256())
        return certificate.public_bytes(serialization.Encoding.PEM)


class Gateway(grpc.GenericRpcHandler):
    """`accepted` holds the API keys, or the names on the client certificates, that it lets through."""

    def __init__(self, upstream, *, mutual, accepted):
        self.authority, self.accepted, self.refused_methods = Authority("private"), set(accepted), set()
        self.address = f"127.0.0.1:{free_port()}"
        self._upstream, self._mutual = upstream, mutual

    def service(self, details):
        async def forward(request, context):
            metadata = dict(context.invocation_metadata())
            who = metadata.get("authorization", "").removeprefix("Bearer ")
            if self._mutual:
                who = context.auth_context()["x509_common_name"][0].decode()
            if who not in self.accepted:
                await context.abort(grpc.StatusCode.UNAUTHENTICATED, "credentials not accepted")
            if details.method.rpartition("/")[2] in self.refused_methods:
                await context.abort(grpc.StatusCode.PERMISSION_DENIED, "call not allowed")
            try:
                return await self._channel.unary_unary(details.method)(
                    request, timeout=context.time_remaining()
                )
            except grpc.aio.AioRpcError as error:
                await context.abort(error.code(), error.details())

        return grpc.unary_unary_rpc_method_handler(forward)

    async def __aenter__(self):
        certificate, key = self.authority.issue("gateway")
        clients = self.authority.pem if self._mutual else None
        self._channel = grpc.aio.insecure_channel(self._upstream)
        self._server = grpc.aio.server(handlers=[self])
        self._server.add_secure_port(
            self.address, grpc.ssl_server_credentials([(key, certificate)], clients, self._mutual)
        )
        await self._server.start()
        return self

    async def __aexit__(self, *_):
        await self._server.stop(0)
        await self._channel.close()
