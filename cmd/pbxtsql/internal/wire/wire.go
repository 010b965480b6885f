//go:build gms_pure_go

// Package wire serves sessions over the MySQL protocol, to the one account root.
package wire

import (
	"context"
	"crypto/tls"
	"net"
	"sync"

	"github.com/dolthub/vitess/go/mysql"
	"github.com/dolthub/vitess/go/vt/log"

	"github.com/pbxtload/pbxtload/cmd/pbxtsql/internal/session"
)

// Options say who may connect.
type Options struct {
	Password string
	// TLS, if not nil, is offered to clients. RequireTLS turns away those that do not take it.
	TLS        *tls.Config
	RequireTLS bool
}

// The library logs every refused or dropped connection, some with the client's bytes.
var silence = sync.OnceFunc(func() {
	quiet, quietf := func(...any) {}, func(string, ...any) {}
	log.Info, log.Warning, log.Error = quiet, quiet, quiet
	log.Infof, log.Warningf, log.Errorf = quietf, quietf, quietf
})

// Serve answers clients until ctx ends. Then it closes the listener and all connections,
// and waits until their transactions are rolled back.
func Serve(ctx context.Context, listener net.Listener, engine *session.Engine, o Options) error {
	silence()
	h := &handler{ctx: ctx, engine: engine, requireTLS: o.RequireTLS}
	server, err := mysql.NewListenerWithConfig(mysql.ListenerConfig{
		Listener: counted{listener, ctx, &h.connections}, AuthServer: root{o.Password}, Handler: h, ConnReadBufferSize: mysql.DefaultConnBufferSize,
	})
	if err != nil {
		return err
	}
	server.ServerVersion, server.TLSConfig = session.Version, o.TLS
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	server.Accept()
	h.connections.Wait()
	return nil
}
