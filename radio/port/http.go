package port

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"
)

const (
	maxHTTPConnections = 16
	maxHTTPHeader      = 16 << 10
)

// HTTP is a listener whose requests go to a handler, one to a connection. It carries no frames,
// and Close does not wait for a handler that is still running.
func HTTP(name, address string, handler http.Handler, events chan<- Event) Port {
	l := &listener{}
	l.init(context.Background(), l, name, events)
	l.keepOpen(func() error {
		socket, err := (&net.ListenConfig{}).Listen(l.ctx, "tcp", address)
		if err != nil {
			return bindError(address, err)
		}
		server := &http.Server{
			Handler: handler, MaxHeaderBytes: maxHTTPHeader, ErrorLog: log.New(io.Discard, "", 0),
			ReadHeaderTimeout: dialTimeout, ReadTimeout: 2 * time.Minute, WriteTimeout: 4 * time.Minute,
		}
		server.SetKeepAlivesEnabled(false)
		defer context.AfterFunc(l.ctx, func() { _ = server.Close() })()
		l.up(socket.Addr().String())
		err = server.Serve(netutil.LimitListener(socket, maxHTTPConnections))
		return fmt.Errorf("cannot accept connections on %s (%w): roost keeps trying", address, plain(err))
	})
	return l
}
