package writer

import (
	"errors"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
)

const (
	// retryAfter is about one flush, and the least that HTTP's Retry-After can say.
	retryAfter = time.Second
	// guardRetryAfter is longer, since room on a disk does not return by itself.
	guardRetryAfter = 5 * time.Second
)

var errStopping = errors.New("the server is stopping")

// Refusal is a request that was not stored and should be sent again. It comes inside an errs.Error that has the delay.
type Refusal struct {
	Cause error
	// fromStorage means that Cause may name any tenant's file.
	fromStorage bool
}

func (r *Refusal) Error() string {
	return r.Cause.Error() + "; the request was not stored, so send it again"
}

func (r *Refusal) Unwrap() error { return r.Cause }

func refuse(kind errs.Kind, wait time.Duration, cause error) error {
	return &errs.Error{Kind: kind, RetryAfter: wait, Cause: &Refusal{Cause: cause}}
}

func refuseForStorage(cause error) error {
	return &errs.Error{Kind: errs.TryAgain, RetryAfter: retryAfter, Cause: &Refusal{Cause: cause, fromStorage: true}}
}

func tooLarge(r *request, settings Settings) error {
	return errs.TooLarge.Errorf("the request is too large: its %d records take %d bytes as rows, and max_buffer_bytes is %d; send smaller batches",
		r.rows, r.size(), settings.MaxBufferBytes)
}

// Redact returns an error of Write as one tenant may see it, with nothing that could name another's files.
func Redact(err error) error {
	refusal, refused := errors.AsType[*Refusal](err)
	if !refused || !refusal.fromStorage {
		return err
	}
	return refuseForStorage(errors.New("storage is failing, and Tarn's log and /api/v1/lake say why"))
}
