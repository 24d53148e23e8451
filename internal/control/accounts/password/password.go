// Package password hashes passwords with argon2id, and slows down guesses at them.
package password

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"

	"github.com/tarnhq/tarn/internal/base/errs"
)

const (
	minLength = 10
	maxBytes  = 1024
	keyBytes  = 32
	// costFormat is part of the PHC string format, which other tools read.
	costFormat = "m=%d,t=%d,p=%d"
)

type cost struct {
	kibibytes, passes uint32
	lanes             uint8
}

var current = cost{kibibytes: 19 << 10, passes: 2, lanes: 1}

// hashing lets one hash run at a time, so that a flood of logins takes little from ingest.
var hashing = make(chan struct{}, 1)

func (c cost) key(ctx context.Context, password string, salt []byte) (string, error) {
	select {
	case hashing <- struct{}{}:
		defer func() { <-hashing }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	key := argon2.IDKey([]byte(password), salt, c.passes, c.kibibytes, c.lanes, keyBytes)
	return base64.RawStdEncoding.EncodeToString(key), nil
}

// Hash returns a salted hash in the PHC string format. It refuses a password that is too short or too long.
func Hash(ctx context.Context, password string) (string, error) {
	if utf8.RuneCountInString(password) < minLength || len(password) > maxBytes {
		return "", errs.BadInput.Errorf("a password has at least %d characters, and at most %d bytes", minLength, maxBytes)
	}
	salt := []byte(rand.Text())
	key, err := current.key(ctx, password, salt)
	if err != nil {
		return "", err
	}
	costText := fmt.Sprintf(costFormat, current.kibibytes, current.passes, current.lanes)
	return fmt.Sprintf("$argon2id$v=%d$%s$%s$%s", argon2.Version, costText, base64.RawStdEncoding.EncodeToString(salt), key), nil
}

// Matches takes as long for an empty hash as for a real one, so that its time does not tell which names exist.
func Matches(ctx context.Context, password, hash string) (bool, error) {
	stored, err := parseHash(hash)
	if err != nil {
		return false, errs.Damaged.Errorf("a stored password hash is damaged: %w", err)
	}
	key, err := stored.cost.key(ctx, password, stored.salt)
	if err != nil {
		return false, err
	}
	return subtle.ConstantTimeCompare([]byte(key), []byte(stored.key)) == 1, nil
}

type parsedHash struct {
	cost cost
	salt []byte
	key  string
}

// parseHash reads $argon2id$VERSION$COST$SALT$KEY. For text of any other shape, it gives a hash that nothing matches.
func parseHash(hash string) (parsedHash, error) {
	parts := strings.Split(hash, "$")
	if len(parts) != 6 {
		return parsedHash{cost: current, salt: []byte("no such user")}, nil
	}
	var c cost
	if _, err := fmt.Sscanf(parts[3], costFormat, &c.kibibytes, &c.passes, &c.lanes); err != nil {
		return parsedHash{}, err
	}
	salt, err := base64.RawStdEncoding.DecodeString(parts[4])
	return parsedHash{cost: c, salt: salt, key: parts[5]}, err
}
