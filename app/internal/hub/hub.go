// Package hub makes the in-process connections to a node, real or simulated,
// and tells them all when it has changed.
package hub

import (
	"reflect"
	"sync"

	"roost/app/api"
)

// Hub is the open connections. The zero value works.
type Hub struct {
	mu    sync.Mutex
	conns map[*conn]bool
}

type conn struct {
	hub     *Hub
	call    func(op string, args any) (any, error)
	onClose func() error
	changed chan struct{}
}

// Connect returns a connection that runs operations through call. onClose may be nil.
func (h *Hub) Connect(call func(op string, args any) (any, error), onClose func() error) api.Conn {
	c := &conn{h, call, onClose, make(chan struct{}, 1)}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.conns == nil {
		h.conns = map[*conn]bool{}
	}
	h.conns[c] = true
	return c
}

// Changed signals every connection, and waits for none.
func (h *Hub) Changed() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for c := range h.conns {
		select {
		case c.changed <- struct{}{}:
		default:
		}
	}
}

func (c *conn) Call(op string, args, result any) error {
	value, err := c.call(op, args)
	if err == nil {
		reflect.ValueOf(result).Elem().Set(reflect.ValueOf(value))
	}
	return err
}

func (c *conn) Changed() <-chan struct{} { return c.changed }

func (c *conn) Close() error {
	c.hub.mu.Lock()
	open := c.hub.conns[c]
	delete(c.hub.conns, c)
	c.hub.mu.Unlock()
	if open && c.onClose != nil {
		return c.onClose()
	}
	return nil
}
