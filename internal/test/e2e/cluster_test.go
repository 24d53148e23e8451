package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/storage/blob"
	"github.com/tarnhq/tarn/internal/testkit/servicetest"
	"github.com/tarnhq/tarn/internal/testkit/tarntest"
)

// cluster is one scaled lake, whose nodes run the shipped configurations on loopback.
type cluster struct {
	t        testing.TB
	database string
	bucket   blob.S3Settings
	// settings go to every node's --set.
	settings []string
}

// node is a process of a cluster.
type node struct{ *tarntest.Server }

func (c *cluster) configure(s *tarntest.Server) {
	s.Env = append(s.Env,
		"TARN_POSTGRES="+c.database, "TARN_URL=http://"+s.API, "TARN_LISTEN="+s.API, "TARN_LISTEN_OTLP_GRPC="+s.OTLPGRPC, "TARN_LISTEN_OTLP_HTTP="+s.OTLPHTTP,
		"TARN_S3_ENDPOINT="+c.bucket.Endpoint, "TARN_S3_BUCKET="+c.bucket.Bucket, "TARN_S3_PREFIX="+c.bucket.Prefix)
}

// configs name the static keys in the configuration itself, so that no other source of credentials is ever tried.
func (c *cluster) configs(flag string) []string {
	return []string{flag, inProject("configs/scaled.yaml"), flag, fmt.Sprintf("yaml:extensions::lake::s3: {region: %s, access_key_id: %s, secret_access_key: %s}",
		c.bucket.Region, c.bucket.AccessKeyID, string(c.bucket.SecretAccessKey))}
}

func (c *cluster) launch(role string, settings ...string) node {
	s := tarntest.New(c.t, append(c.configs("--config"), "--config", inProject("configs/"+role+".yaml"))...)
	for _, setting := range append(settings, c.settings...) {
		s.Args = append(s.Args, "--set", setting)
	}
	c.configure(s)
	s.Launch()
	return node{s}
}

func (c *cluster) start(role string, settings ...string) node {
	n := c.launch(role, settings...)
	n.AwaitReady()
	return n
}

// run is a command on a machine that has no node.
func (c *cluster) run(args ...string) string {
	c.t.Helper()
	s := tarntest.New(c.t)
	c.configure(s)
	return strings.TrimSpace(s.Run(append(args, c.configs("--config")...)...))
}

// wipe kills a node, and takes its disk.
func (n node) wipe(t testing.TB) {
	n.Kill()
	require.NoError(t, os.RemoveAll(n.DataDir))
}

func (c *cluster) ask(query string) (answer string) {
	_ = servicetest.Connect(c.t, c.database).QueryRow(query).Scan(&answer) // callers wait for the answer that they need
	return answer
}
