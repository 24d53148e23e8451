package admission

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/stats"
	"google.golang.org/grpc/tap"

	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
)

// ServerOptions limit a gRPC server of OTLP. gRPC reads and decodes a message before any interceptor
// sees it, and no one hook knows both a call and its bytes, so this takes several:
//
//  1. The tap makes each call one that can be cancelled, and starts its clock.
//  2. The buffer pool counts the bytes that are arriving, and sheds calls when they are too many.
//  3. The codec pays for a message before decoding it. It could only fail with a status that
//     senders do not retry, so it leaves a refused message empty.
//  4. The stats handler ties that verdict to its call, and the interceptor replies with it.
func (l *Limiter) ServerOptions() []grpc.ServerOption {
	arriving := l.newArrivals()
	codec := &payingCodec{CodecV2: encoding.GetCodecV2("proto"), limiter: l}
	return []grpc.ServerOption{
		grpc.InTapHandle(arriving.begin), experimental.BufferPool(arriving), grpc.ForceServerCodecV2(codec), grpc.StatsHandler(codec),
		grpc.ChainUnaryInterceptor(arriving.end), grpc.ConnectionTimeout(l.timeout),
	}
}

// call is one request over gRPC.
type call struct {
	started time.Time
	cancel  context.CancelFunc
	clock   *time.Timer
	// message and verdict are set once the codec has seen it.
	message any
	verdict *verdict
}

type callKey struct{}

type verdict struct {
	claim
	refusal error
}

// arrivals is the calls that have not reached their handler, and the buffers that hold their bytes.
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
	c := &call{started: time.Now()}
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

func (a *arrivals) end(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	c := ctx.Value(callKey{}).(*call)
	a.remove(c)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if c.verdict != nil && c.verdict.refusal != nil {
		return nil, c.verdict.refusal
	}
	return handler(ctx, request)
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

// payingCodec is also the stats handler, which is told both a message and its call.
type payingCodec struct {
	encoding.CodecV2
	limiter  *Limiter
	verdicts sync.Map // by message, until its call ends
}

func (p *payingCodec) Unmarshal(data mem.BufferSlice, message any) error {
	v := &verdict{claim: claim{limiter: p.limiter}}
	if _, again := p.verdicts.LoadOrStore(message, v); again {
		return errors.New("a call has only one request")
	}
	v.refusal = v.growTo(byteCost * int64(data.Len()))
	if v.refusal != nil {
		return nil
	}
	whole := data.MaterializeToBuffer(mem.DefaultBufferPool())
	defer whole.Free()
	v.refusal = v.payFor(whole.ReadOnlyData(), signalOf(message))
	if v.refusal != nil {
		return nil
	}
	err := p.CodecV2.Unmarshal(mem.BufferSlice{whole}, message)
	if err != nil { // and the stats handler will not hear of it
		p.verdicts.Delete(message)
		v.release()
	}
	return err
}

// signalOf goes by name, because pdata's request types are internal.
func signalOf(message any) otlpdata.Signal {
	switch name := reflect.TypeOf(message).String(); {
	case strings.Contains(name, "Logs"):
		return otlpdata.Logs
	case strings.Contains(name, "Metrics"):
		return otlpdata.Metrics
	}
	return otlpdata.Traces
}

func (p *payingCodec) HandleRPC(ctx context.Context, event stats.RPCStats) {
	switch event := event.(type) {
	case *stats.InPayload:
		if v, found := p.verdicts.Load(event.Payload); found {
			c := ctx.Value(callKey{}).(*call)
			c.message = event.Payload
			c.verdict = v.(*verdict)
		}
	case *stats.End:
		c := ctx.Value(callKey{}).(*call)
		if c.verdict != nil {
			p.verdicts.Delete(c.message)
			c.verdict.release()
		}
	}
}

func (*payingCodec) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context   { return ctx }
func (*payingCodec) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }
func (*payingCodec) HandleConn(context.Context, stats.ConnStats)                       {}
