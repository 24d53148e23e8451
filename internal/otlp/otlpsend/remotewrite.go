package otlpsend

// RemoteWritePath is where Prometheus's remote write is posted.
const RemoteWritePath = "/api/v1/write"

// The headers in which a reply to a remote write says what was stored.
const (
	SamplesWrittenHeader    = "X-Prometheus-Remote-Write-Samples-Written"
	HistogramsWrittenHeader = "X-Prometheus-Remote-Write-Histograms-Written"
	ExemplarsWrittenHeader  = "X-Prometheus-Remote-Write-Exemplars-Written"
)
