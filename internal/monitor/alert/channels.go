package alert

import (
	"context"
	"net/url"
	"slices"

	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/control/store"
	"github.com/tarnhq/tarn/internal/monitor/notify"
)

// TestResult is what came of a test notice.
type TestResult struct {
	Delivered bool   `json:"delivered"`
	Failure   string `json:"failure,omitempty"`
}

// TestChannel sends a notice through a stored channel, and waits for the answer.
func (s *Service) TestChannel(ctx context.Context, id string) (TestResult, error) {
	channel, err := s.Channels.Get(ctx, id)
	if err == nil {
		err = s.db.Change(ctx, func(tx store.Tx) error { return tx.Audit(ctx, channel.Tenant, "channel.test", id) })
	}
	if err != nil {
		return TestResult{}, err
	}
	if channel.Problem != "" {
		return TestResult{Failure: channel.Problem}, nil
	}
	link := s.options.SiteURL()
	if link != "" {
		link += "/alerts?tenant=" + url.QueryEscape(channel.Tenant)
	}
	result := TestResult{Delivered: true}
	if failure := channel.Spec.Test(ctx, channel.Tenant, link); failure != nil {
		result = TestResult{Failure: failure.Message}
	}
	return result, nil
}

// Deliveries lists a channel's latest notices, newest first.
func (s *Service) Deliveries(ctx context.Context, id string) ([]notify.Delivery, error) {
	channel, err := s.Channels.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	all, err := notify.Deliveries(ctx, s.db, channel.Tenant, id)
	return slices.DeleteFunc(all, func(d notify.Delivery) bool { return d.Notice.Server && !seesServer(ctx) }), err
}

// ChannelHealth describes each channel that has had a notice.
func (s *Service) ChannelHealth(ctx context.Context) ([]notify.Health, error) {
	return notify.HealthOf(ctx, s.db, access.TenantOf(ctx))
}
