package memory

import (
	"time"

	"github.com/tarnhq/tarn/internal/base/bytesize"
)

// Usage is a process's resident memory, and the part of it that is pages of files.
type Usage struct{ Resident, Code int64 }

// Data is the rest.
func (u Usage) Data() int64 { return u.Resident - u.Code }

// ReleaseWhenShort gives back what no share counts, once the server nears the memory that its workers leave it:
// what the C library has freed and kept, and pages of code, of which most were only needed to start.
func ReleaseWhenShort() {
	meter, err := NewMeter()
	if err != nil {
		return // the shares still hold
	}
	const margin = 80 * bytesize.MiB
	threshold := int64(max(Available()-Workers.Size()-margin, Available()/2))
	go func() {
		for {
			resident := meter.Read().Resident
			switch {
			case resident > threshold:
				trimC()
				meter.DropCode()
				time.Sleep(500 * time.Millisecond) // the code in use has to be mapped again
			case resident > threshold/2:
				time.Sleep(50 * time.Millisecond)
			default:
				time.Sleep(time.Second)
			}
		}
	}()
}
