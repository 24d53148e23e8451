package notifytest

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

// Alertmanager is the real program, with clustering off.
type Alertmanager struct {
	URL string
	t   testing.TB
}

// ManagedAlert is one that Alertmanager counts as firing.
type ManagedAlert struct {
	Labels, Annotations map[string]string
	StartsAt, EndsAt    time.Time
	GeneratorURL        string
}

// StartAlertmanager skips the test if Debian's package is not installed, except in CI.
func StartAlertmanager(t testing.TB) *Alertmanager {
	const program = "prometheus-alertmanager"
	if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "" {
		t.Skip(program + " is not on PATH; Debian's package of that name has it")
	}
	home, address := t.TempDir(), tarntest.FreeAddress()
	config := filepath.Join(home, "alertmanager.yml")
	require.NoError(t, os.WriteFile(config, []byte("route: {receiver: nobody}\nreceivers: [{name: nobody}]\n"), 0o600))
	process := exec.Command(program, "--config.file="+config, "--storage.path="+home, "--web.listen-address="+address, "--cluster.listen-address=")
	require.NoError(t, process.Start())
	t.Cleanup(func() { _, _ = process.Process.Kill(), process.Wait() })
	a := &Alertmanager{"http://" + address, t}
	require.Eventually(t, func() bool {
		reply, err := tarntest.Do(http.MethodGet, a.URL+"/-/ready", nil)
		return err == nil && reply.Status == http.StatusOK
	}, tarntest.WaitTimeout, 10*time.Millisecond)
	return a
}

// Firing lists its alerts.
func (a *Alertmanager) Firing() (alerts []ManagedAlert) {
	reply, err := tarntest.Do(http.MethodGet, a.URL+"/api/v2/alerts", nil)
	require.NoError(a.t, err)
	require.NoError(a.t, json.Unmarshal([]byte(reply.Body), &alerts), reply.Body)
	return alerts
}
