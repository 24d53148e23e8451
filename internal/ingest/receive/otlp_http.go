package receive

import (
	"mime"
	"net/http"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/tarnhq/tarn/internal/base/printable"
	"github.com/tarnhq/tarn/internal/ingest/admission"
	"github.com/tarnhq/tarn/internal/ingest/otlpstatus"
	"github.com/tarnhq/tarn/internal/ingest/senders"
	"github.com/tarnhq/tarn/internal/ingest/writer"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/otlp/otlpdecode"
	"github.com/tarnhq/tarn/internal/otlp/otlpsend"
)

const (
	protobufType = "application/x-protobuf"
	jsonType     = "application/json"
)

// otlpHTTP is OTLP over HTTP, for one signal.
type otlpHTTP struct {
	server *Server
	signal otlpdata.Signal
}

func (otlpHTTP) name() string { return "otlp/http" }

func mediaType(r *http.Request) string {
	sent := r.Header.Get("Content-Type")
	if sent == protobufType {
		return sent
	}
	parsed, _, _ := mime.ParseMediaType(sent) // what cannot be parsed is refused as any other type is
	if parsed == "application/protobuf" {     // the registered name
		return protobufType
	}
	return parsed
}

func (o otlpHTTP) check(r *http.Request) error {
	if _, found := o.server.Pipelines[o.signal]; !found {
		return statusError{errNoPipeline(o.signal), http.StatusNotFound}
	}
	if media := mediaType(r); media != protobufType && media != jsonType {
		return refusal(senders.WrongFormat, http.StatusUnsupportedMediaType, "Content-Type is \"%s\", and must be %s or %s",
			printable.Excerpt(r.Header.Get("Content-Type"), 80), protobufType, jsonType)
	}
	return nil
}

func (o otlpHTTP) serve(w http.ResponseWriter, r *http.Request, claim *admission.Claim) (err error) {
	request := otlpdecode.FromProto(o.signal, claim.Body())
	if mediaType(r) == jsonType {
		request, err = otlpdecode.FromJSON(o.signal, claim.Body(), otlpdecode.Budget{Reserve: claim.Reserve})
		if err != nil {
			return err
		}
	}
	ctx, receipt := writer.WithReceipt(r.Context())
	outcome, err := o.server.deliver(ctx, o.signal, request, claim)
	if err != nil {
		return err
	}
	if receipt.IsRepeat() && r.Header.Get(otlpsend.RepeatHeader) != "" { // `tarn import` asks. OTLP's own reply is the same either way.
		w.Header().Set(otlpsend.RepeatHeader, "true")
	}
	reply(w, r, http.StatusOK, exportResponse(o.signal, outcome))
	return nil
}

func (otlpHTTP) refuse(w http.ResponseWriter, r *http.Request, code int, err error) {
	reply(w, r, code, status.Convert(otlpstatus.Error(err)).Proto())
}

// reply uses the request's encoding, and JSON if that is neither.
func reply(w http.ResponseWriter, r *http.Request, code int, message proto.Message) {
	media, marshal := jsonType, protojson.Marshal
	if mediaType(r) == protobufType {
		media, marshal = protobufType, proto.Marshal
	}
	body, _ := marshal(message) // it fails only for text that is not UTF-8, and messages are
	w.Header().Set("Content-Type", media)
	w.WriteHeader(code)
	_, _ = w.Write(body) // the sender has left
}
