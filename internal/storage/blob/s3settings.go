package blob

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
	"go.opentelemetry.io/collector/config/configopaque"
)

const (
	defaultEndpoint = "https://s3.amazonaws.com"
	defaultTimeout  = 10 * time.Second
)

// S3Settings locate objects in a bucket. Only Bucket is required.
type S3Settings struct {
	// Endpoint is the server's URL. Empty means Amazon's.
	Endpoint string `mapstructure:"endpoint"`
	// Region is the bucket's. Empty means AWS_REGION, or else that the server is asked.
	Region string `mapstructure:"region"`
	Bucket string `mapstructure:"bucket"`
	// Prefix comes before every key, with a slash. One lake owns all that is under it.
	Prefix string `mapstructure:"prefix"`
	// PathStyle names the bucket in the path, or if false in the host. Nil chooses by the endpoint.
	PathStyle *bool `mapstructure:"path_style"`
	// Without these keys, the environment, the shared credentials file and the machine's role are tried in turn.
	AccessKeyID     string              `mapstructure:"access_key_id"`
	SecretAccessKey configopaque.String `mapstructure:"secret_access_key"`
	SessionToken    configopaque.String `mapstructure:"session_token"`
	// Timeout ends a request that has moved no byte for this long. Zero means 10 s.
	Timeout time.Duration `mapstructure:"timeout"`
}

// Validate names the setting at fault.
func (s S3Settings) Validate() error {
	if _, err := s.endpoint(); err != nil {
		return err
	}
	if s.Bucket == "" {
		return errors.New("bucket must not be empty")
	}
	if err := s3utils.CheckValidBucketName(s.Bucket); err != nil {
		return fmt.Errorf("bucket must be a name alone, as in telemetry: %w", err)
	}
	switch prefix := s.prefix(); {
	case prefix != "" && path.Clean("/"+prefix)+"/" != "/"+prefix:
		return fmt.Errorf("prefix %q must not have an empty part, . or .. between its slashes", s.Prefix)
	case (s.AccessKeyID == "") != (s.SecretAccessKey == ""):
		return errors.New("access_key_id and secret_access_key must be set together")
	case s.SessionToken != "" && s.AccessKeyID == "":
		return errors.New("session_token needs access_key_id and secret_access_key")
	case s.Timeout != 0 && s.Timeout < time.Millisecond:
		return errors.New("timeout must be positive and have a unit, as in 10s")
	}
	return nil
}

// endpoint never repeats the text, which may hold a password.
func (s S3Settings) endpoint() (*url.URL, error) {
	endpoint, err := url.Parse(cmp.Or(s.Endpoint, defaultEndpoint))
	switch {
	case err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https":
		return nil, errors.New("endpoint must be a URL that starts with https:// or http://")
	case endpoint.User != nil:
		return nil, errors.New("endpoint must not hold credentials; set access_key_id and secret_access_key")
	case strings.Trim(endpoint.Path, "/") != "" || endpoint.RawQuery != "":
		return nil, errors.New("endpoint must have no path; set bucket and prefix")
	}
	return endpoint, nil
}

func (s S3Settings) prefix() string {
	if trimmed := strings.Trim(s.Prefix, "/"); trimmed != "" {
		return trimmed + "/"
	}
	return ""
}

func (s S3Settings) timeout() time.Duration { return cmp.Or(s.Timeout, defaultTimeout) }

func (s S3Settings) credentials() *credentials.Credentials {
	if s.AccessKeyID != "" {
		return credentials.NewStaticV4(s.AccessKeyID, string(s.SecretAccessKey), string(s.SessionToken))
	}
	return credentials.New(&credentialChain{credentials.Chain{Providers: []credentials.Provider{
		&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}, &credentials.IAM{Client: &http.Client{Timeout: s.timeout()}},
	}}})
}

// credentialChain says that it found nothing, where the library would go on unsigned.
type credentialChain struct{ credentials.Chain }

func (c *credentialChain) RetrieveWithCredContext(context *credentials.CredContext) (credentials.Value, error) {
	value, err := c.Chain.RetrieveWithCredContext(context)
	if err == nil && value.AccessKeyID == "" {
		err = errors.New("there are no credentials in the settings, the environment, the shared credentials file or the machine's role")
	}
	return value, err
}
