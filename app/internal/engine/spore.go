package engine

import (
	"time"

	"roost/app/api"
	"roost/proto/reticulum"
	"roost/store"
)

// sporeTicket marks the tickets in a radio's queue that are SPORE's.
const sporeTicket = 1 << 63

// sporeSide joins the SPORE node to the engine.
type sporeSide struct{ e *Engine }

var errNoSpore = refuse("topics and direct mail are not available yet")

func (e *Engine) loadSpore(time.Time, *protocols) (*sporeSide, error) { return &sporeSide{e}, nil }

func (*sporeSide) Wake() time.Time                                         { return time.Time{} }
func (*sporeSide) Tick(time.Time)                                          {}
func (*sporeSide) up(time.Time, *iface)                                    {}
func (*sporeSide) down(time.Time, *iface)                                  {}
func (*sporeSide) receive(time.Time, *iface, []byte, *packet) bool         { return false }
func (*sporeSide) handle(time.Time, reticulum.Event)                       {}
func (*sporeSide) route(time.Time) bool                                    { return false }
func (*sporeSide) left(time.Time, uint64, bool)                            {}
func (*sporeSide) address() string                                         { return "" }
func (*sporeSide) renamed(string)                                          {}
func (*sporeSide) count(map[string]uint64)                                 {}
func (*sporeSide) peers(time.Time) []api.Peer                              { return nil }
func (*sporeSide) changePeer(time.Time, api.PeerChange) (bool, error)      { return false, nil }
func (*sporeSide) resolve(string) (string, error)                          { return "", errNoSpore }
func (*sporeSide) describe(time.Time, *api.Conversation)                   {}
func (*sporeSide) dress(time.Time, string, []store.Message, []api.Message) {}
func (*sporeSide) send(time.Time, api.Outgoing) (int64, error)             { return 0, errNoSpore }
func (*sporeSide) estimate(time.Time, api.Outgoing) api.Quote              { return api.Quote{} }
func (*sporeSide) retry(time.Time, string, store.Message) error            { return errNoSpore }
func (*sporeSide) cancel(time.Time, string, store.Message) error           { return errNoSpore }
func (*sporeSide) file(store.Message) ([]byte, error)                      { return nil, errNoSpore }
func (*sporeSide) cleared(string)                                          {}
