"""The three providers of encryption at rest. Each value starts with its own random nonce."""

import os
from functools import cache

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from pinnace.storage.encryption import SEALED, Key

SECRET_SIZES = {"aescbc": (16, 24, 32), "aesgcm": (16, 24, 32), "secretbox": (32,)}


@cache  # records remember their key by its identity, which must outlast a reload
def make_key(provider: str, name: str, secret: bytes) -> Key:
    cipher = _PROVIDERS[provider](secret)
    return Key(SEALED + f"{provider}:v1:{name}:".encode(), cipher.encrypt, cipher.decrypt)


class _AesCbc:
    def __init__(self, secret: bytes) -> None:
        self._aes = algorithms.AES(secret)

    def encrypt(self, data: bytes, _: bytes) -> bytes:
        vector, padding = os.urandom(16), 16 - len(data) % 16
        encryptor = Cipher(self._aes, modes.CBC(vector)).encryptor()
        return vector + encryptor.update(data + bytes([padding]) * padding) + encryptor.finalize()

    def decrypt(self, sealed: bytes, _: bytes) -> bytes:
        decryptor = Cipher(self._aes, modes.CBC(sealed[:16])).decryptor()
        padded = decryptor.update(sealed[16:]) + decryptor.finalize()
        padding = padded[-1] if padded else 0
        if not (0 < padding <= 16 and padded.endswith(bytes([padding]) * padding)):
            raise ValueError("bad padding")
        # CBC is not authenticated: one wrong key in 256 leaves good padding. All that is ever
        # stored is JSON or has Kubernetes' envelope, which catches nearly all of those.
        if not padded.startswith((b"k8s\0", b'{"', b"[{")):
            raise ValueError("not an object")
        return padded[:-padding]


class _AesGcm:
    """The only one that ties a value to its place, so that it cannot be copied to another."""

    def __init__(self, secret: bytes) -> None:
        self._aes = AESGCM(secret)

    def encrypt(self, data: bytes, place: bytes) -> bytes:
        nonce = os.urandom(12)
        return nonce + self._aes.encrypt(nonce, data, place)

    def decrypt(self, sealed: bytes, place: bytes) -> bytes:
        try:
            return self._aes.decrypt(sealed[:12], sealed[12:], place)
        except InvalidTag:
            raise ValueError("not authentic") from None


class _Secretbox:
    def __init__(self, secret: bytes) -> None:
        from nacl.secret import SecretBox

        self._box = SecretBox(secret)

    def encrypt(self, data: bytes, _: bytes) -> bytes:
        return bytes(self._box.encrypt(data))

    def decrypt(self, sealed: bytes, _: bytes) -> bytes:
        from nacl.exceptions import CryptoError

        try:
            return self._box.decrypt(sealed)
        except CryptoError:
            raise ValueError("not authentic") from None


_PROVIDERS: dict[str, type[_AesCbc | _AesGcm | _Secretbox]] = {
    "aescbc": _AesCbc,
    "aesgcm": _AesGcm,
    "secretbox": _Secretbox,
}
