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
	// OtherTenants names the tenants that exist without having been created here, such as one that an exporter writes to.
	OtherTenants func(context.Context) ([]string, error)
}

// Service is safe for concurrent use, and several processes can share its database.
//
// Users and logins are read from the database at every request. Tokens and tenants are checked against a snapshot in
// memory, so that telemetry needs no database. A change made through this Service replaces the snapshot before it
// returns; another process's change shows within refreshInterval, while Run is running.
type Service struct {
	store    *store.Store
	options  Options
	throttle *password.Throttle
	// operatorKey lasts as long as the process.
	operatorKey string

	// refreshing is held from reading the database to storing the snapshot, so that an older one never replaces a newer.
	refreshing sync.Mutex
	snapshot   atomic.Pointer[snapshot]
}

// snapshot is what authenticating a token needs. It is never changed once it is stored.
type snapshot struct {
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

// now has the precision of the database, so that a time reads back as it was written.
func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }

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
	tenants, err := s.readTenants(ctx)
	if err != nil {
		return err
	}
	next := &snapshot{tokensByHash: map[string]Token{}, tenants: tenants}
	for _, token := range tokens {
		next.tokensByHash[token.hash] = token
	}
	s.snapshot.Store(next)
	return nil
}

// changeAndRefresh is for a change to tokens or tenants, which must take effect in this process at once.
func (s *Service) changeAndRefresh(ctx context.Context, work func(store.Tx) error) error {
	if err := s.store.Change(ctx, work); err != nil {
		return err
	}
	return s.refresh(context.WithoutCancel(ctx))
}

// Run keeps the tokens fresh and clears out what has expired, until the context ends.
func (s *Service) Run(ctx context.Context, logger *zap.Logger) {
	refreshes := time.Tick(refreshInterval)
	sweeps := time.Tick(time.Hour)
	failing := false
	for {
		var err error
		select {
		case <-ctx.Done():
			return
		case <-refreshes:
			err = s.refresh(ctx)
		case <-sweeps:
			err = s.deleteExpired(ctx)
		}
		if err != nil && !failing && ctx.Err() == nil {
			logger.Warn("The control database failed. Tokens work as they last did.", zap.Error(err))
		}
		failing = err != nil
	}
}

// deleteExpired only saves space: a login is refused from the moment that it expires.
func (s *Service) deleteExpired(ctx context.Context) error {
	return s.store.Change(ctx, func(tx store.Tx) error {
		if _, err := tx.Do(ctx, "DELETE FROM login WHERE expires < $1", store.At(time.Now())); err != nil {
			return err
		}
		return tx.TrimAudit(ctx)
	})
}
