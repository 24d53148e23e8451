package servicetest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/require"

	"github.com/tarnhq/tarn/internal/storage/blob"
)

const (
	s3Bucket = "telemetry"
	s3Region = "us-east-1"
	s3Key    = "test-key"
	s3Secret = "test-secret"
	// s3Timeout is for a loaded machine: a start takes a few seconds.
	s3Timeout = 2 * time.Minute
)

// S3 is a SeaweedFS server. A start takes seconds, so tests share one as subtests, each with its own Fresh prefix.
type S3 struct {
	t         testing.TB
	directory string
	address   string
	arguments []string
	process   *exec.Cmd
	exited    chan struct{}
	prefixes  atomic.Int64
}

// StartS3 starts a server that ends with the test. It skips the test unless services were asked for.
func StartS3(t testing.TB) *S3 {
	t.Helper()
	Require(t)
	port := FreePort()
	s := &S3{t: t, directory: t.TempDir(), address: "127.0.0.1:" + port}
	identities := fmt.Sprintf(`{"identities": [{"name": "tarn", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin"]}]}`, s3Key, s3Secret)
	require.NoError(t, os.WriteFile(filepath.Join(s.directory, "s3.json"), []byte(identities), 0o600))
	s.arguments = []string{
		"-logtostderr", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=1024", "-volume.max=64", "-volume.minFreeSpace=0", "-filer.localSocket=filer.sock",
		"-s3", "-s3.port=" + port, "-s3.config=s3.json", "-s3.localSocket=s3.sock", "-s3.iam=false", "-s3.port.iceberg=0",
	}
	for _, name := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		s.arguments = append(s.arguments, "-"+name+"="+FreePort())
	}
	t.Cleanup(s.Stop)
	s.Start()
	return s
}

// Fresh is the settings of an empty prefix, with static credentials.
func (s *S3) Fresh() blob.S3Settings {
	return blob.S3Settings{
		Endpoint: "http://" + s.address, Region: s3Region, Bucket: s3Bucket, Prefix: fmt.Sprint("lake-", s.prefixes.Add(1)),
		PathStyle: new(true), AccessKeyID: s3Key, SecretAccessKey: s3Secret,
	}
}

// Start runs a stopped server again, on the same ports and data, and waits until it stores and serves objects.
func (s *S3) Start() {
	s.t.Helper()
	log, err := os.Create(filepath.Join(s.directory, "log"))
	require.NoError(s.t, err)
	defer log.Close()
	process, exited := exec.Command(Program(s.t, "weed"), s.arguments...), make(chan struct{})
	// It would take settings from the user's home and environment.
	process.Dir, process.Env, process.Stdout, process.Stderr = s.directory, []string{"HOME=" + s.directory, "TMPDIR=" + s.directory}, log, log
	require.NoError(s.t, process.Start())
	s.process, s.exited = process, exited
	go func() {
		_ = process.Wait()
		close(exited)
	}()
	ctx, cancel := context.WithTimeout(context.Background(), s3Timeout)
	defer cancel()
	for err = s.probe(ctx); err != nil; err = s.probe(ctx) {
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-exited:
		case <-ctx.Done():
		}
		output, _ := os.ReadFile(log.Name())
		s.t.Fatalf("SeaweedFS did not start: %v\n%s", err, output)
	}
}

func (s *S3) probe(ctx context.Context) error {
	client, err := minio.New(s.address, &minio.Options{Creds: credentials.NewStaticV4(s3Key, s3Secret, ""), Region: s3Region, MaxRetries: 1})
	if err != nil {
		return err
	}
	if exists, err := client.BucketExists(ctx, s3Bucket); err != nil {
		return err
	} else if !exists {
		if err := client.MakeBucket(ctx, s3Bucket, minio.MakeBucketOptions{}); err != nil {
			return err
		}
	}
	store, err := blob.OpenS3(s.Fresh(), nil)
	if err != nil {
		return err
	}
	defer store.Close()
	// A new server holds up its second write for over ten seconds. A test would give that up, and it could still arrive after a delete.
	for _, key := range []string{"first", "second"} {
		if err := blob.Put(ctx, store, key, []byte("ready")); err != nil {
			return err
		}
	}
	_, err = blob.Get(ctx, store, "second")
	return err
}

// Stop kills the server, if it is running.
func (s *S3) Stop() {
	if s.process != nil {
		_ = s.process.Process.Kill()
		<-s.exited
		s.process = nil
	}
}
