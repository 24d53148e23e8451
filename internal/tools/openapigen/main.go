// Command openapigen prints the OpenAPI document, from which the UI's types are made.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/tarnhq/tarn/internal/api/httpapi"
)

func main() {
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", "  ")
	if err := out.Encode(httpapi.OpenAPI()); err != nil {
		log.Fatal(err)
	}
}
