package componenttest

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
)

// Lifecycle says how to run one component. Each function is called for every run. What a reload keeps,
// such as the data directory and the ports, must be the same each time.
type Lifecycle struct {
	// Needs starts the extensions without which the component must refuse to start. It is nil if there are none.
	Needs func(*Host)
	// Create returns a new instance that has not started.
	Create func(*Host) component.Component
	// Use shows that the running component works. The run is 0, or 1 after the reload.
	Use func(t *testing.T, host *Host, c component.Component, run int)
}

// CheckLifecycle takes a component through what the Collector does to it. The package's TestMain,
// with goleak.VerifyTestMain, then finds any goroutine that was left behind.
func CheckLifecycle(t *testing.T, l Lifecycle) {
	t.Run("shutdown without a start", func(t *testing.T) {
		require.NoError(t, l.Create(NewHost(t)).Shutdown(t.Context()))
	})
	if l.Needs != nil {
		t.Run("a start without what it needs", func(t *testing.T) {
			host := NewHost(t)
			require.ErrorContains(t, host.Start(l.Create(host)), "list it in service::extensions")
		})
	}
	t.Run("start, shut down, and reload", func(t *testing.T) {
		for run := range 2 {
			host := NewHost(t)
			if l.Needs != nil {
				l.Needs(host)
			}
			c := l.Create(host)
			require.NoError(t, host.Start(c), "run %d", run)
			host.Ready()
			l.Use(t, host, c, run)
			host.Shutdown()
			require.NoError(t, c.Shutdown(t.Context()), "a second shutdown must do nothing")
		}
	})
}
