package worker

import (
	"encoding/gob"
	"os"
	"os/signal"
	"syscall"
)

// init makes a worker of any binary that links this package: Tarn, a collector from the stock builder, or a test.
// It also spares a worker the start-up of every package that comes later.
//
// Since initialization never ends, C cannot call back into Go here. So a worker's DuckDB can have no function written in Go.
func init() {
	if len(os.Args) == 1 && os.Args[0] == processName {
		serve()
	}
}

// serve is the whole life of a worker process.
func serve() {
	// A service manager sends these to every process of the service. The server ends its workers itself.
	signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM)
	introduceToKernel()

	pending := make(chan request)
	go func() {
		h := handler{replies: gob.NewEncoder(os.NewFile(repliesFD, "replies"))}
		for r := range pending {
			if h.answer(r) != nil {
				os.Exit(1)
			}
		}
	}()
	// This goroutine is reading whenever the other works. The pipe closes however the server dies, so that ends even a stuck worker.
	requests := gob.NewDecoder(os.NewFile(requestsFD, "requests"))
	for {
		var r request
		if requests.Decode(&r) != nil {
			os.Exit(1)
		}
		pending <- r
	}
}
