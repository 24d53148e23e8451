// Package accounts keeps users, logins, tokens and tenants. Its callers check a route's permission; it checks what depends on the data.
package accounts

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/control/accounts/password"
	"github.com/tarnhq/tarn/internal/control/store"
)

// refreshInterval is how soon a change that another process made takes effect.
const refreshInterval = 2 * time.Second

// Options configure a Service.
type Options struct {
	LoginLifetime time.Duration
	// TrustScopeOrgID lets that header choose among the tenants of a caller who has all.
	TrustScopeOrgID bool
	// OtherTenants names those that the configuration brought about, as an exporter's does.
	OtherTenants func(context.Context) ([]string, error)
}

// Service is safe for concurrent use.
type Service struct {
	store    *store.Store
	options  Options
	throttle *password.Throttle
	// operatorKey lasts as long as the process.
	operatorKey string

	refreshing sync.Mutex
	known      atomic.Pointer[known]
}

// known is what authenticating a token needs, so that it reads no database.
type known struct {
	tokensByHash map[string]Token
	tenants      []string
}

// New loads the tokens and tenants.
func New(ctx context.Context, store *store.Store, options Options) (*Service, error) {
	s := &Service{store: store, options: options, throttle: password.NewThrottle(), operatorKey: newSecret()}
	return s, s.refresh(ctx)
}

// OperatorKey is a token with every permission but sending, for the commands that run beside the server.
func (s *Service) OperatorKey() string { return s.operatorKey }

func newSecret() string { return "tarn_" + rand.Text() }

// hashOf needs no salt or cost, because the secrets are random.
func hashOf(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

func (s *Service) refresh(ctx context.Context) error {
	s.refreshing.Lock()
	defer s.refreshing.Unlock()
	tokens, err := store.Collect(ctx, s.store, (*Token).targets, selectTokens)
	if err != nil {
		return err
	}
	next := &known{tokensByHash: map[string]Token{}}
	for _, token := range tokens {
		next.tokensByHash[token.hash] = token
	}
	if next.tenants, err = s.readTenants(ctx); err == nil {
		s.known.Store(next)
	}
	return err
}

// change is for what must take effect in this process at once.
func (s *Service) change(ctx context.Context, work func(store.Tx) error) error {
	if err := s.store.Change(ctx, work); err != nil {
		return err
	}
	return s.refresh(context.WithoutCancel(ctx))
}

// Run keeps the tokens fresh and clears out what has expired, until the context ends.
func (s *Service) Run(ctx context.Context, logger *zap.Logger) {
	refreshes, sweeps := time.Tick(refreshInterval), time.Tick(time.Hour)
	for failing := false; ; {
		var err error
		select {
		case <-ctx.Done():
			return
		case <-refreshes:
			err = s.refresh(ctx)
		case <-sweeps:
			err = s.store.Change(ctx, func(tx store.Tx) error {
				if _, err := tx.Do(ctx, "DELETE FROM login WHERE expires < $1", store.At(time.Now())); err != nil {
					return err
				}
				return tx.TrimAudit(ctx)
			})
		}
		if err != nil && !failing && ctx.Err() == nil {
			logger.Warn("The control database failed. Tokens work as they last did.", zap.Error(err))
		}
		failing = err != nil
	}
}
