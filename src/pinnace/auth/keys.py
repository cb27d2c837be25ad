"""RSA and ECDSA keys as JSON Web Tokens use them. Slow to import, so import it on first use."""

from __future__ import annotations

from dataclasses import dataclass
from hashlib import sha256

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa, utils

from pinnace.auth.jwt import ALGORITHMS, Token, pack, unpack
from pinnace.auth.pem import Block
from pinnace.meta.objects import Object

_HASHES = {"256": hashes.SHA256(), "384": hashes.SHA384(), "512": hashes.SHA512()}
_CURVES = {"P-256": ec.SECP256R1(), "P-384": ec.SECP384R1(), "P-521": ec.SECP521R1()}
_CURVE_ALGORITHMS = {"secp256r1": "ES256", "secp384r1": "ES384", "secp521r1": "ES512"}
_UNUSABLE = "only RSA keys and ECDSA keys on P-256, P-384 or P-521 can sign tokens"


@dataclass(frozen=True)
class PublicKey:
    key: rsa.RSAPublicKey | ec.EllipticCurvePublicKey
    id: str

    @classmethod
    def of(cls, key: object) -> PublicKey:
        if not isinstance(key, rsa.RSAPublicKey) and not (
            isinstance(key, ec.EllipticCurvePublicKey) and key.curve.name in _CURVE_ALGORITHMS
        ):
            raise ValueError(_UNUSABLE)
        der = key.public_bytes(
            serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
        )
        return cls(key, pack(sha256(der).digest()))

    @classmethod
    def from_pem(cls, block: Block) -> PublicKey:
        """Of a public key, a private key or a certificate. Raises ValueError."""
        if block.label == "CERTIFICATE":
            return cls.of(x509.load_der_x509_certificate(block.der).public_key())
        if block.label.endswith("PRIVATE KEY"):
            return PrivateKey(block).public
        return cls.of(serialization.load_der_public_key(block.der))

    @classmethod
    def from_jwk(cls, jwk: Object) -> PublicKey | None:
        """None for a key of another kind, or a broken one."""

        def number(name: str) -> int:
            return int.from_bytes(unpack(jwk[name]))

        numbers: rsa.RSAPublicNumbers | ec.EllipticCurvePublicNumbers
        try:
            if jwk["kty"] == "RSA":
                numbers = rsa.RSAPublicNumbers(number("e"), number("n"))
            else:
                numbers = ec.EllipticCurvePublicNumbers(
                    number("x"), number("y"), _CURVES[jwk["crv"]]
                )
            return cls(numbers.public_key(), jwk.get("kid", ""))
        except (KeyError, TypeError, ValueError):
            return None

    @property
    def algorithm(self) -> str:
        key = self.key
        return "RS256" if isinstance(key, rsa.RSAPublicKey) else _CURVE_ALGORITHMS[key.curve.name]

    @property
    def width(self) -> int:
        """In bytes, of the modulus or of a coordinate."""
        return (self.key.key_size + 7) // 8

    def jwk(self) -> Object:
        if isinstance(self.key, rsa.RSAPublicKey):
            numbers = self.key.public_numbers()
            exponent = numbers.e.to_bytes((numbers.e.bit_length() + 7) // 8)
            kind = {"kty": "RSA", "kid": self.id}
            values = {"n": pack(numbers.n.to_bytes(self.width)), "e": pack(exponent)}
        else:
            point = self.key.public_numbers()
            kind = {"kty": "EC", "kid": self.id, "crv": f"P-{self.key.key_size}"}
            values = {
                "x": pack(point.x.to_bytes(self.width)),
                "y": pack(point.y.to_bytes(self.width)),
            }
        return {"use": "sig", **kind, "alg": self.algorithm, **values}

    def signed(self, token: Token) -> bool:
        """The key decides which algorithms count, so `none` and HMAC never do."""
        algorithm, signature = token.algorithm, token.signature
        try:
            if isinstance(self.key, rsa.RSAPublicKey):
                if algorithm not in ALGORITHMS or algorithm.startswith("ES"):
                    return False
                digest = _HASHES[algorithm[2:]]
                pss = padding.PSS(padding.MGF1(digest), padding.PSS.AUTO)
                scheme = pss if algorithm.startswith("PS") else padding.PKCS1v15()
                self.key.verify(signature, token.signed, scheme, digest)
            else:
                if algorithm != self.algorithm or len(signature) != 2 * self.width:
                    return False
                halves = map(int.from_bytes, (signature[: self.width], signature[self.width :]))
                der = utils.encode_dss_signature(*halves)
                self.key.verify(der, token.signed, ec.ECDSA(_HASHES[algorithm[2:]]))
        except InvalidSignature:
            return False
        return True


class PrivateKey:
    def __init__(self, block: Block) -> None:
        """Raises ValueError."""
        try:
            key = serialization.load_der_private_key(block.der, None)
        except UnsupportedAlgorithm:
            raise ValueError(_UNUSABLE) from None
        if not isinstance(key, rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey):
            raise ValueError(_UNUSABLE)
        self._key = key
        self.public = PublicKey.of(key.public_key())

    def sign(self, data: bytes) -> bytes:
        digest = _HASHES[self.public.algorithm[2:]]
        if isinstance(self._key, rsa.RSAPrivateKey):
            return self._key.sign(data, padding.PKCS1v15(), digest)
        halves = utils.decode_dss_signature(self._key.sign(data, ec.ECDSA(digest)))
        return b"".join(half.to_bytes(self.public.width) for half in halves)
