package senders

import (
	"errors"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/ingest/quota"
)

// Kind is a kind of problem. Each repair is one too, under its stored name.
type Kind string

// The kinds, besides the repairs.
const (
	BadToken      Kind = "bad_token"
	WrongPath     Kind = "wrong_path"
	GRPCOnHTTP    Kind = "grpc_on_http_port"
	HTTPOnGRPC    Kind = "http_on_grpc_port"
	TLSFailed     Kind = "tls"
	WrongFormat   Kind = "wrong_content_type"
	NoPipeline    Kind = "no_pipeline"
	OriginRefused Kind = "origin_not_allowed"
	TooLarge      Kind = "too_large"
	Unreadable    Kind = "unreadable"
	OverQuota     Kind = "quota"
	Busy          Kind = "busy"
	Unavailable   Kind = "unavailable"
	Rejected      Kind = "rejected_records"
	Dropped       Kind = "dropped"
	SenderLeft    Kind = "sender_left"
	Empty         Kind = "empty"
	UnknownFields Kind = "unknown_fields"
	ClockAhead    Kind = "clock_ahead"
	ClockBehind   Kind = "clock_behind"
)

// mistake is an error whose errs.Kind says too little for advice.
type mistake struct {
	error
	kind Kind
}

func (m mistake) Unwrap() error { return m.error }

// Wrap has an error reported under this kind. It changes neither its text nor its status.
func (k Kind) Wrap(err error) error { return mistake{err, k} }

func kindOf(err error) Kind {
	if m, found := errors.AsType[mistake](err); found {
		return m.kind
	}
	if quota.IsExceeded(err) {
		return OverQuota
	}
	switch errs.KindOf(err) {
	case errs.Unauthenticated, errs.Forbidden:
		return BadToken
	case errs.BadInput, errs.NotFound, errs.Conflict:
		return Unreadable
	case errs.TooLarge:
		return TooLarge
	case errs.Throttled:
		return Busy
	case errs.Canceled, errs.TimedOut:
		return SenderLeft
	default:
		return Unavailable
	}
}
