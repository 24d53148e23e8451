package cli

import (
	"cmp"
	"os"

	"github.com/tarnhq/tarn/internal/api/apiclient"
)

// The subcommands find a running Tarn through the variables that configure it.

func apiClient() apiclient.Client {
	return apiclient.Client{Endpoint: cmp.Or(os.Getenv("TARN_HTTP"), "127.0.0.1:7480"), Token: token(), Tenant: os.Getenv("TARN_TENANT")}
}

// lakeToAsk is the API of the Tarn that is sent to. It has no endpoint if only one address is set, since the other's
// default may be another Tarn.
func lakeToAsk() apiclient.Client {
	if (os.Getenv("TARN_HTTP") == "") != (os.Getenv("TARN_OTLP_HTTP") == "") {
		return apiclient.Client{}
	}
	client := apiClient()
	client.Token = os.Getenv("TARN_READ_TOKEN")
	return client
}

func otlpHTTPEndpoint() string { return cmp.Or(os.Getenv("TARN_OTLP_HTTP"), "127.0.0.1:4318") }

func token() string { return os.Getenv("TARN_TOKEN") }
