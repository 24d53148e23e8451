package admission

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/base/errs"
)

// firstRead is what a request holds before it has sent anything.
const firstRead = 16 << 10

// Body is what the claim has read, or decompressed.
func (c *Claim) Body() []byte { return c.body }

// ReadBody reads up to limit bytes. The size that a header promises is -1 if there is none.
func (c *Claim) ReadBody(from io.Reader, promised, limit int64) error {
	if promised > limit {
		return c.pastLimit(limit)
	}
	err := c.read(from, promised, limit, 0)
	_, cut := errors.AsType[*http.MaxBytesError](err)
	_, refused := errors.AsType[*errs.Error](err)
	switch {
	case err == nil || refused:
		return err
	case cut:
		return c.pastLimit(limit)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return c.limiter.tooSlow()
	default:
		return errs.TryAgain.Wrap(fmt.Errorf("the request broke off: %w", err))
	}
}

// read pays for bytes as they come, so a sender that stalls holds little. It trusts a promised size, which spares
// copying, only while most of the budget would stay free. The claim also covers some other bytes.
func (c *Claim) read(from io.Reader, promised, limit, other int64) error {
	const promisedShare = 8
	for {
		size := int64(len(c.body))
		room := min(max(firstRead, size/2), limit+1-size)
		if size == 0 && promised >= 0 && promised <= limit && c.reserveWithin(other+promised+1, promisedShare) {
			room = promised + 1 // to see the end
		} else if err := c.Reserve(other + 2*(size+room)); err != nil { // growing needs the old and the new at once
			return err
		}
		c.body = withRoom(c.body, int(room))
		for end := len(c.body) + int(room); len(c.body) < end; {
			n, err := from.Read(c.body[len(c.body):end])
			c.body = c.body[:len(c.body)+n]
			switch {
			case int64(len(c.body)) > limit:
				return c.pastLimit(limit)
			case errors.Is(err, io.EOF):
				return nil
			case err != nil:
				return err
			}
		}
	}
}

func (c *Claim) pastLimit(limit int64) error {
	return c.limiter.tooLarge(errs.TooLarge.Errorf("the request is too large: the limit is %s, before and after decompression; send smaller batches", bytesize.Size(limit)))
}
