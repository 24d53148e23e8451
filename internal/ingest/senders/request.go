package senders

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"strings"
	"time"

	"go.opentelemetry.io/collector/client"

	"github.com/tarnhq/tarn/internal/control/access"
)

// Request is the context of one request to a receiver.
type Request struct {
	context.Context
	// Mistake, if set before the context is used, is reported in place of whatever refuses the request.
	// So gRPC on the wrong port does not show as a missing token.
	Mistake error

	registry *Registry
	origin   Origin

	// registry.mu guards these.
	writtenFor string // the tenant that the writer was given
	refused    bool
}

type requestKey struct{}

// Begin gives a request its context. It counts nothing yet.
func (r *Registry) Begin(ctx context.Context, origin Origin) *Request {
	return &Request{Context: ctx, registry: r, origin: origin}
}

// Value implements context.Context.
func (q *Request) Value(key any) any {
	if key == (requestKey{}) {
		return q
	}
	return q.Context.Value(key)
}

func requestOf(ctx context.Context) *Request {
	q, _ := ctx.Value(requestKey{}).(*Request)
	return q
}

// Subject is the part of a request that a report is about, as far as that is known.
type Subject struct {
	// Tenant counts only if neither a token nor the writer has named one.
	Tenant  string
	Service string
	Records int
}

// Refuse reports that a request was not stored. A request is counted once, by the first who says so,
// which is the one that knows most. It does nothing unless ctx comes from Begin.
func Refuse(ctx context.Context, subject Subject, err error) {
	q := requestOf(ctx)
	if q == nil {
		return
	}
	err = cmp.Or(q.Mistake, err)
	// The Collector marks an error that must not be retried, also inside others, in words that mean nothing to a sender.
	kind, detail := kindOf(err), strings.ReplaceAll(err.Error(), "Permanent error: ", "")
	q.registry.mu.Lock()
	defer q.registry.mu.Unlock()
	if !q.refused {
		q.refused = true
		q.noteLocked(ctx, subject, kind, detail)
	}
}

// Note reports a problem of a request that was acknowledged. It does nothing unless ctx comes from Begin.
func Note(ctx context.Context, subject Subject, kind Kind, detail string) {
	q := requestOf(ctx)
	if q == nil {
		return
	}
	q.registry.mu.Lock()
	defer q.registry.mu.Unlock()
	q.noteLocked(ctx, subject, kind, detail)
}

func (q *Request) noteLocked(ctx context.Context, subject Subject, kind Kind, detail string) {
	now := time.Now()
	tenant := cmp.Or(q.writtenFor, access.TenantOf(ctx), subject.Tenant)
	q.registry.hearLocked(tenant, subject.Service, q.origin, now).note(kind, subject.Records, detail, q.origin, now)
}

func (q *Request) markWritten(tenant string, refused bool) {
	q.registry.mu.Lock()
	defer q.registry.mu.Unlock()
	q.writtenFor = tenant
	q.refused = q.refused || refused
}

// ReachedWriter reports that a writer has been given some of the request.
func ReachedWriter(ctx context.Context) bool {
	q := requestOf(ctx)
	if q == nil {
		return false
	}
	q.registry.mu.Lock()
	defer q.registry.mu.Unlock()
	return q.writtenFor != ""
}

// otherOriginLocked is the origin of rows from another receiver, or from a processor that drops contexts.
func (r *Registry) otherOriginLocked(ctx context.Context, table string) Origin {
	return Origin{Protocol: cmp.Or(r.receivers[table], "other"), Address: AddressOf(client.FromContext(ctx).Addr)}
}

// AddressOf leaves out the port, which differs for each connection. It is zero for what is not IP.
func AddressOf(address net.Addr) netip.Addr {
	var ip net.IP
	switch a := address.(type) {
	case *net.TCPAddr:
		ip = a.IP
	case *net.UDPAddr:
		ip = a.IP
	case *net.IPAddr:
		ip = a.IP
	}
	parsed, _ := netip.AddrFromSlice(ip)
	return parsed.Unmap()
}
