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

// turn lets one hash run at a time, so that a flood of logins takes little from ingest.
var turn = make(chan struct{}, 1)

func (c cost) key(ctx context.Context, password string, salt []byte) (string, error) {
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	return base64.RawStdEncoding.EncodeToString(argon2.IDKey([]byte(password), salt, c.passes, c.kibibytes, c.lanes, keyBytes)), nil
}

// Hash refuses a password that is too short.
func Hash(ctx context.Context, password string) (string, error) {
	if utf8.RuneCountInString(password) < minLength || len(password) > maxBytes {
		return "", errs.BadInput.Errorf("a password has at least %d characters, and at most %d bytes", minLength, maxBytes)
	}
	salt := []byte(rand.Text())
	key, err := current.key(ctx, password, salt)
	return fmt.Sprintf("$argon2id$v=%d$"+costFormat+"$%s$%s", argon2.Version, current.kibibytes, current.passes, current.lanes, base64.RawStdEncoding.EncodeToString(salt), key), err
}

// Matches takes as long for an empty hash as for a real one, so that its time does not tell which names exist.
func Matches(ctx context.Context, password, hash string) (bool, error) {
	c, salt, want := current, []byte("no such user"), ""
	if parts := strings.Split(hash, "$"); len(parts) == 6 {
		_, err := fmt.Sscanf(parts[3], costFormat, &c.kibibytes, &c.passes, &c.lanes)
		if err == nil {
			salt, err = base64.RawStdEncoding.DecodeString(parts[4])
		}
		want = parts[5]
		if err != nil {
			return false, errs.Damaged.Errorf("a stored password hash is damaged: %w", err)
		}
	}
	got, err := c.key(ctx, password, salt)
	return err == nil && subtle.ConstantTimeCompare([]byte(got), []byte(want)) == 1, err
}
