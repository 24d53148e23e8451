package otlpsend

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/klauspost/compress/snappy"

	"github.com/tarnhq/tarn/internal/base/errs"
)

// RemoteWritePath is where Prometheus's remote write is posted.
const RemoteWritePath = "/api/v1/write"

// The headers in which a reply to a remote write says what was stored.
const (
	SamplesWrittenHeader    = "X-Prometheus-Remote-Write-Samples-Written"
	HistogramsWrittenHeader = "X-Prometheus-Remote-Write-Histograms-Written"
	ExemplarsWrittenHeader  = "X-Prometheus-Remote-Write-Exemplars-Written"
)

// LakeHeader on an empty remote write asks for the LakeName of each place where samples would be stored.
// A reply to SQL has it too, for the place that was read.
const LakeHeader = "Tarn-Lake"

// LakeName identifies one tenant of one lake.
func LakeName(tenant, epoch string) string { return tenant + "@" + epoch }

func remoteWriteHeader(asked string) http.Header {
	return http.Header{
		"Content-Type":                      {protobufType + ";proto=io.prometheus.write.v2.Request"},
		"Content-Encoding":                  {"snappy"},
		"X-Prometheus-Remote-Write-Version": {"2.0.0"},
		asked:                               {"report"},
	}
}

// Lakes has the LakeName of each place where RemoteWrite would store samples. A gateway names none.
func (c *Client) Lakes(ctx context.Context) (names []string, err error) {
	err = c.retry(ctx, func() error {
		response, err := c.do(ctx, RemoteWritePath, snappy.Encode(nil, nil), remoteWriteHeader(LakeHeader))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		names = strings.Fields(strings.ReplaceAll(strings.Join(response.Header.Values(LakeHeader), " "), ",", " ")) // a proxy may join them
		return checkWritten(response, 0)
	})
	return names, err
}

// RemoteWrite sends a request of remote write 2.0 that has so many samples and histograms, and no exemplars.
// It reports whether the server had stored that request already. An error may be a PartialError.
func (c *Client) RemoteWrite(ctx context.Context, message []byte, samples int) (repeat bool, err error) {
	body := snappy.Encode(nil, message)
	err = c.retry(ctx, func() error {
		response, err := c.do(ctx, RemoteWritePath, body, remoteWriteHeader(RepeatHeader))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		repeat = response.Header.Get(RepeatHeader) == "true"
		return checkWritten(response, samples)
	})
	return repeat, err
}

func checkWritten(response *http.Response, samples int) error {
	floats, missing := strconv.Atoi(response.Header.Get(SamplesWrittenHeader))
	histograms, _ := strconv.Atoi(response.Header.Get(HistogramsWrittenHeader)) // none is zero
	written := floats + histograms
	if response.StatusCode/100 == 2 {
		if written != samples {
			return errs.BadInput.Errorf("%s confirmed %d of %d samples; does it take remote write 2.0?", response.Request.URL.Host, written, samples)
		}
		return nil
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes)) // the status decides
	refusal := refusalOf(response, body)
	if response.StatusCode == http.StatusBadRequest && missing == nil && written < samples {
		return &PartialError{Accepted: written, Rejected: samples - written, Err: refusal}
	}
	return refusal
}
