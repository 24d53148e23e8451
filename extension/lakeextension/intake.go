package lakeextension

import (
	"cmp"
	"time"

	"github.com/tarnhq/tarn/internal/base/bytesize"
	"github.com/tarnhq/tarn/internal/base/memory"
	"github.com/tarnhq/tarn/internal/base/meter"
	"github.com/tarnhq/tarn/internal/ingest/admission"
)

// IntakeConfig bounds OTLP requests until they are acknowledged.
type IntakeConfig struct {
	// MaxBytes is the memory of all of them together. Zero means their share of Tarn's memory.
	MaxBytes bytesize.Size `mapstructure:"max_bytes"`
	// Timeout is how long one may take to arrive.
	Timeout time.Duration `mapstructure:"timeout"`

	_ struct{} // keeps literals keyed, so that fields can be added
}

func (c IntakeConfig) limiter(metrics *meter.Registry) *admission.Limiter {
	return admission.New(int64(cmp.Or(c.MaxBytes, memory.Intake.Size())), c.Timeout, metrics)
}
