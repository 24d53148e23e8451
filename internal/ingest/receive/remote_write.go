package receive

import (
	"cmp"
	"mime"
	"net/http"
	"strconv"
	"time"

	"github.com/tarnhq/tarn/internal/base/errs"
	"github.com/tarnhq/tarn/internal/base/printable"
	"github.com/tarnhq/tarn/internal/control/access"
	"github.com/tarnhq/tarn/internal/ingest/admission"
	"github.com/tarnhq/tarn/internal/ingest/senders"
	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/otlp/otlpdecode"
	"github.com/tarnhq/tarn/internal/otlp/otlpsend"
	"github.com/tarnhq/tarn/internal/table/rows"
)

// remoteWrite is Prometheus's remote write, 1.0 and 2.0.
type remoteWrite struct{ server *Server }

func (remoteWrite) name() string { return "remote_write" }

// writeVersion is nil for a Content-Type that is neither. Like Prometheus, it takes none for 1.0.
func writeVersion(r *http.Request) *otlpdecode.WriteVersion {
	media, parameters, err := mime.ParseMediaType(cmp.Or(r.Header.Get("Content-Type"), protobufType))
	if err != nil || media != protobufType {
		return nil
	}
	switch parameters["proto"] {
	case "", otlpdecode.WriteV1.Message:
		return otlpdecode.WriteV1
	case otlpdecode.WriteV2.Message:
		return otlpdecode.WriteV2
	default:
		return nil
	}
}

func (p remoteWrite) check(r *http.Request) error {
	if _, found := p.server.Pipelines[otlpdata.Metrics]; !found {
		return statusError{errNoPipeline(otlpdata.Metrics), http.StatusNotFound}
	}
	if writeVersion(r) == nil {
		return refusal(senders.WrongFormat, http.StatusUnsupportedMediaType, "Content-Type is \"%s\", and must be %s, with ;proto=%s for remote write 2.0",
			printable.Excerpt(r.Header.Get("Content-Type"), 80), protobufType, otlpdecode.WriteV2.Message)
	}
	if r.Header.Get("Content-Encoding") == "" { // Prometheus assumes it, so some senders leave it out
		r.Header.Set("Content-Encoding", "snappy")
	}
	return nil
}

func (p remoteWrite) serve(w http.ResponseWriter, r *http.Request, claim *admission.Claim) error {
	if len(claim.Body()) == 0 && r.Header.Get(otlpsend.LakeHeader) != "" {
		return p.nameLakes(w, r)
	}
	request := otlpdecode.FromRemoteWrite(writeVersion(r), claim.Body(), time.Now().Add(rows.MaxFuture))
	ctx, receipt := writer.WithReceipt(r.Context())
	outcome, err := p.server.deliver(ctx, otlpdata.Metrics, request, claim)
	if err != nil {
		return err
	}
	setWritten(w, request.Written)
	if receipt.IsRepeat() && r.Header.Get(otlpsend.RepeatHeader) != "" {
		w.Header().Set(otlpsend.RepeatHeader, "true")
	}
	if outcome.Rejected > 0 { // the protocol has no partial success
		http.Error(w, strconv.Itoa(outcome.Rejected)+" rejected; "+outcome.Message(), http.StatusBadRequest)
		return nil
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// nameLakes says where this sender's samples would be stored.
func (p remoteWrite) nameLakes(w http.ResponseWriter, r *http.Request) error {
	for _, destination := range p.server.Pipelines[otlpdata.Metrics].Destinations {
		epoch, err := destination.Epoch(r.Context())
		if err != nil {
			return errs.TryAgain.Errorf("the lake's catalog cannot be read") // the cause may name hosts and paths
		}
		w.Header().Add(otlpsend.LakeHeader, otlpsend.LakeName(cmp.Or(access.TenantOf(r.Context()), destination.Tenant), epoch))
	}
	setWritten(w, otlpdecode.Written{})
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// refuse changes two of OTLP's statuses, since Prometheus retries every 5xx and, by default, nothing else.
func (remoteWrite) refuse(w http.ResponseWriter, _ *http.Request, status int, err error) {
	switch status {
	case http.StatusTooManyRequests: // it would drop the samples
		status = http.StatusServiceUnavailable
	case http.StatusInternalServerError: // another component's final refusal, which would hold up all later samples
		status = http.StatusBadRequest
	}
	setWritten(w, otlpdecode.Written{})
	http.Error(w, err.Error(), status)
}

func setWritten(w http.ResponseWriter, written otlpdecode.Written) {
	w.Header().Set(otlpsend.SamplesWrittenHeader, strconv.Itoa(written.Samples))
	w.Header().Set(otlpsend.HistogramsWrittenHeader, strconv.Itoa(written.Histograms))
	w.Header().Set(otlpsend.ExemplarsWrittenHeader, strconv.Itoa(written.Exemplars))
}
