// Package secrets encrypts what the control database must not hold in clear, with keys that are kept apart from it.
package secrets

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/tarnhq/tarn/internal/base/errs"
)

// minKeyLength keeps out passwords, which could be guessed from a backup.
const minKeyLength = 32

// remedy says how Tarn is given a key.
const remedy = "give it as TARN_SECRET_KEY (the control extension's secret_key), or as the file control/" + FileName + " in the data directory, and restart"

// ErrNoKey refuses to store a secret in clear.
var ErrNoKey = errs.Conflict.Errorf("secrets are stored encrypted, and this Tarn could not read or make a key, as its log says; mend that, or make one with `openssl rand -base64 32`, the same for every node, %s", remedy)

// Key is AES-256-GCM.
type Key struct {
	// id is stored with what the key encrypts, so that a message can say which key is needed.
	id   string
	aead cipher.AEAD
}

// ParseKey derives a key from text, without the space around it. Its error does not repeat the text.
func ParseKey(text string) (Key, error) {
	text = strings.TrimSpace(text)
	if len(text) < minKeyLength {
		return Key{}, errs.BadInput.Errorf("a key has at least %d characters; `openssl rand -base64 32` makes one", minKeyLength)
	}
	const keyBytes, idBytes = 32, 4
	derived, err := hkdf.Key(sha256.New, []byte(text), nil, "tarn secrets", keyBytes+idBytes)
	if err != nil {
		return Key{}, err
	}
	block, err := aes.NewCipher(derived[:keyBytes])
	if err != nil {
		return Key{}, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return Key{hex.EncodeToString(derived[keyBytes:]), aead}, err
}

// Keys encrypt with the first, and decrypt with any.
type Keys []Key

// Encrypt returns the key's id, a colon, and base64. Only the same place decrypts it, so it cannot be moved to another row.
func (k Keys) Encrypt(plain, place string) (string, error) {
	if len(k) == 0 {
		return "", ErrNoKey
	}
	return k[0].id + ":" + base64.StdEncoding.EncodeToString(k[0].aead.Seal(nil, nil, []byte(plain), []byte(place))), nil
}

// Decrypt undoes Encrypt. Its error says what to do.
func (k Keys) Decrypt(encrypted, place string) (string, error) {
	id, encoded, _ := strings.Cut(encrypted, ":")
	at := slices.IndexFunc(k, func(key Key) bool { return key.id == id })
	if at < 0 {
		return "", errs.Conflict.Errorf("its secrets are encrypted with the key %s, which this Tarn lacks: %s; or save the channel again with its secrets", id, remedy)
	}
	sealed, err := base64.StdEncoding.DecodeString(encoded)
	var plain []byte
	if err == nil {
		plain, err = k[at].aead.Open(nil, nil, sealed, []byte(place))
	}
	if err != nil {
		return "", errs.Damaged.Errorf("its encrypted secrets are damaged; save it again with its secrets")
	}
	return string(plain), nil
}

// IsCurrent reports that Encrypt would use the key that encrypted something.
func (k Keys) IsCurrent(encrypted string) bool {
	return len(k) > 0 && strings.HasPrefix(encrypted, k[0].id+":")
}
