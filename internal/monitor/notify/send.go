package notify

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"syscall"
	"time"

	"github.com/tarnhq/tarn/internal/base/printable"
	"github.com/tarnhq/tarn/internal/control/store"
)

// attemptTimeout bounds one attempt, from dialling to the reply.
const attemptTimeout = 15 * time.Second

// protocols send a notice once. The id is the same in every attempt.
var protocols = map[Type]func(ctx context.Context, c Channel, id string, n Notice) error{
	Webhook: sendWebhook, Slack: sendSlack, PagerDuty: sendPagerDuty, Mail: sendEmail, Alertmanager: sendAlertmanager,
}

// Failure is an attempt that did not succeed. Its message holds no secret.
type Failure struct {
	Message string
	// Final says that the receiver will never take this notice.
	Final      bool
	RetryAfter time.Duration
}

func (f *Failure) Error() string { return f.Message }

func (c Channel) send(ctx context.Context, id string, n Notice) *Failure {
	const maxMessageBytes = 300
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	protocol, known := protocols[c.Type]
	if !known {
		return &Failure{Message: "this version of Tarn does not know the channel's type"}
	}
	err := protocol(ctx, c, id, n)
	if err == nil {
		return nil
	}
	if failure, found := errors.AsType[*Failure](err); found {
		return failure
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return &Failure{Message: "there was no answer within " + attemptTimeout.String()}
	}
	return &Failure{Message: printable.Excerpt(c.redact(err.Error()), maxMessageBytes)}
}

// Test sends a notice at once, without the outbox. Where that opens an incident, it closes it too.
func (c Channel) Test(ctx context.Context, tenant, link string) *Failure {
	id := store.NewID()
	n := Notice{
		Alert: id, Status: Firing, StartsAt: time.Now().UTC(), Link: link, Summary: "This is a test of the channel " + c.Name + ". Nothing is wrong.",
		Labels: map[string]string{NameLabel: "Test from Tarn", SeverityLabel: "info", TenantLabel: tenant},
	}
	failure := c.send(ctx, id, n)
	if failure != nil || c.Type != PagerDuty {
		return failure // Alertmanager drops an alert that is not refreshed
	}
	n.Status = Resolved
	n.EndsAt = time.Now().UTC()
	return c.send(ctx, store.NewID(), n)
}

// dialer refuses link-local addresses. It checks the address that a name resolved to, so a name cannot lead there either.
var dialer = &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err == nil && target.Addr().IsLinkLocalUnicast() {
		return &Failure{Message: "the address is link-local, where clouds serve credentials; Tarn sends nothing there"}
	}
	return nil
}}
