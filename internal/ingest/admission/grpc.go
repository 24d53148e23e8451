package admission

import (
	"cmp"
	"context"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/tap"
)

// ServerOptions limit a gRPC server whose handlers call Receive. gRPC gathers a whole message before anything
// can refuse it, and no one hook knows both a call and its bytes, so this takes several:
//
//  1. The tap makes each call one that can be cancelled, and starts its clock.
//  2. The buffer pool counts the bytes that are arriving, and sheds calls when they are too many.
//  3. The codec pays for a message, and copies it to the call's claim.
func (l *Limiter) ServerOptions(maxMessageBytes int64) []grpc.ServerOption {
	grpcLimiter.Store(l)
	arriving := l.newArrivals()
	return []grpc.ServerOption{
		grpc.InTapHandle(arriving.begin), experimental.BufferPool(arriving), grpc.ForceServerCodecV2(rawCodec{}),
		grpc.MaxRecvMsgSize(int(min(maxMessageBytes, l.largestBody()-1))), grpc.ConnectionTimeout(l.timeout),
	}
}

// Receive makes a call's message the claim's body. It takes the function that gRPC gives a method's handler.
// A handler replies with the bytes of its response.
func (c *Claim) Receive(ctx context.Context, decode func(any) error) error {
	message := rawMessage{claim: c}
	err := decode(&message)
	arrived := ctx.Value(callKey{}).(*call)
	arrived.arrivals.remove(arrived)
	return cmp.Or(err, ctx.Err(), message.refusal)
}

type rawMessage struct {
	claim *Claim
	// refusal is not the codec's error, for which gRPC would choose a status that senders do not retry.
	refusal error
}

type rawCodec struct{}

func (rawCodec) Name() string { return "proto" }

func (rawCodec) Marshal(response any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(response.([]byte))}, nil
}

func (rawCodec) Unmarshal(data mem.BufferSlice, into any) error {
	message := into.(*rawMessage)
	c := message.claim
	size := data.Len()
	if size <= len(tooLargeMessage) { // the longest of them
		message.refusal = unopened[string(data.Materialize())]
	}
	if message.refusal == nil {
		message.refusal = c.Reserve(2 * int64(size))
	}
	if message.refusal == nil {
		c.body = withRoom(c.body[:0], size)[:size]
		data.CopyTo(c.body)
	}
	return nil
}

// call is one request over gRPC.
type call struct {
	arrivals *arrivals
	started  time.Time
	cancel   context.CancelFunc
	clock    *time.Timer
}

type callKey struct{}

// arrivals is the calls whose message has not wholly arrived, and the buffers that hold their bytes.
// mu guards calls and bytes.
type arrivals struct {
	mem.BufferPool
	limiter *Limiter

	mu    sync.Mutex
	calls map[*call]struct{}
	// bytes can only be too high, since a call that breaks off leaves buffers to the garbage
	// collector. So it starts afresh whenever no call is left, or all but one are shed.
	bytes int64
}

func (l *Limiter) newArrivals() *arrivals {
	return &arrivals{BufferPool: mem.DefaultBufferPool(), limiter: l, calls: map[*call]struct{}{}}
}

func (a *arrivals) begin(ctx context.Context, _ *tap.Info) (context.Context, error) {
	c := &call{arrivals: a, started: time.Now()}
	ctx, c.cancel = context.WithCancel(ctx)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.calls[c] = struct{}{}
	c.clock = time.AfterFunc(a.limiter.timeout, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.shedLocked(c, "too_slow")
	})
	context.AfterFunc(ctx, func() { a.remove(c) })
	return context.WithValue(ctx, callKey{}, c), nil
}

func (a *arrivals) remove(c *call) {
	a.mu.Lock()
	defer a.mu.Unlock()
	c.clock.Stop()
	delete(a.calls, c)
	if len(a.calls) == 0 {
		a.bytes = 0
	}
}

// shedLocked ends a call with the status Canceled, which OTLP has senders retry.
func (a *arrivals) shedLocked(c *call, reason string) {
	if _, isArriving := a.calls[c]; isArriving {
		delete(a.calls, c)
		c.cancel()
		a.limiter.refusals.Add(1, reason)
	}
}

// Get cannot tell whose bytes these are. When there are too many it spares the oldest call, so that one always gets through.
func (a *arrivals) Get(size int) *[]byte {
	buffer := a.BufferPool.Get(size)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.bytes += int64(cap(*buffer))
	if a.bytes > a.limiter.maxBytes/4 {
		var oldest *call
		for c := range a.calls {
			if oldest == nil || c.started.Before(oldest.started) {
				oldest, c = c, oldest
			}
			a.shedLocked(c, "busy")
		}
		a.bytes = 0
	}
	return buffer
}

func (a *arrivals) Put(buffer *[]byte) {
	a.mu.Lock()
	a.bytes = max(0, a.bytes-int64(cap(*buffer)))
	a.mu.Unlock()
	a.BufferPool.Put(buffer)
}
