package engine

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"roost/app/api"
	"roost/app/internal/settings"
	"roost/proto/reticulum"
	"roost/radio"
	"roost/radio/port"
)

// iface is a port from the settings, or a connection that one of them accepted.
type iface struct {
	id      reticulum.InterfaceID
	name    string
	spec    settings.Port // a connection's is its listener's
	port    port.Port     // nil if its settings are wrong, or the node is offline
	parent  *iface
	radio   *radioState
	online  bool
	problem string
}

// outgoing is a frame that may leave once the turn is committed.
type outgoing struct {
	port  port.Port
	frame []byte
}

func (i *iface) isListener() bool {
	return i.parent == nil && strings.HasSuffix(i.spec.Kind, "-server")
}

func (i *iface) carriesReticulum() bool {
	return !strings.HasPrefix(i.spec.Kind, "spore-") && i.spec.Callsign == ""
}

// openPorts makes the open ports match the settings, and leaves alone those that have not changed.
func (e *Engine) openPorts(now time.Time) {
	specs := e.settings.Ports()
	for _, i := range slices.Clone(e.interfaces) {
		kept := slices.IndexFunc(specs, func(spec settings.Port) bool { return reflect.DeepEqual(spec, i.spec) })
		if kept >= 0 {
			continue
		}
		e.portDown(now, i, "")
		e.removeInterface(i)
		if i.port != nil && i.parent == nil {
			i.port.Close()
		}
	}
	for _, spec := range specs {
		if !slices.ContainsFunc(e.interfaces, func(i *iface) bool { return i.parent == nil && i.name == spec.Name }) {
			e.openPort(now, spec)
		}
	}
}

func (e *Engine) openPort(now time.Time, spec settings.Port) {
	i := &iface{name: spec.Name, spec: spec}
	if spec.Problem != nil {
		i.problem = e.locate(spec.Problem)
		e.Log.Warn("interface stays off", "interface", i.name, "problem", i.problem)
		e.addInterface(i)
		return
	}
	if spec.Kind == "rnode" {
		i.radio = e.radio(now, spec)
	}
	if !e.Offline {
		i.port = e.Host.Open(spec)
	}
	e.addInterface(i)
}

// locate adds to a setting's problem the file that it is in.
func (e *Engine) locate(problem error) string {
	if e.Path == "" {
		return problem.Error()
	}
	return fmt.Sprintf("%v (in %s)", problem, e.Path)
}

func (e *Engine) addInterface(i *iface) {
	e.lastID++
	i.id = e.lastID
	e.interfaces, e.byID[i.id] = append(e.interfaces, i), i
	if i.port != nil {
		e.byPort[i.port] = i
	}
}

func (e *Engine) removeInterface(i *iface) {
	e.interfaces = slices.DeleteFunc(e.interfaces, func(other *iface) bool { return other == i })
	e.traffic.unsent += port.Dropped(i.port)
	delete(e.byPort, i.port)
	delete(e.byID, i.id)
}

// Event takes something that happened on a port.
func (e *Engine) Event(now time.Time, event port.Event) {
	i := e.byPort[event.Port]
	if parent := e.byPort[event.Parent]; i == nil && parent != nil && event.Kind == port.Up {
		i = &iface{name: api.CleanLine(event.Address), spec: parent.spec, port: event.Port, parent: parent}
		e.addInterface(i)
	}
	if i == nil {
		return // from a port that has been closed
	}
	e.changed = true
	switch event.Kind {
	case port.Up:
		e.portDown(now, i, "")
		i.online = true
		e.Log.Info("interface up", "interface", i.name, "address", event.Address)
		e.attach(now, i)
	case port.Down:
		e.portDown(now, i, api.CleanLine(event.Problem))
		if e.Log.Info("interface down", "interface", i.name, "problem", i.problem); i.parent != nil {
			e.removeInterface(i)
		}
	case port.Frame:
		if i.online && e.stalled.IsZero() {
			e.receive(now, i, event)
		}
	case port.Sent:
		e.radioSent(now, i)
	case port.Report:
		i.radio.readings = event.Report
	}
}

func (e *Engine) portDown(now time.Time, i *iface, problem string) {
	i.problem = problem
	if !i.online {
		return
	}
	i.online = false
	e.detach(now, i)
	if i.radio != nil {
		i.radio.reset(now, false)
	}
}

func (e *Engine) receive(now time.Time, i *iface, event port.Event) {
	seen := packet{at: now, iface: i, size: len(event.Data), signal: event.Signal}
	if i.radio != nil && event.Signal != nil {
		i.radio.signal = event.Signal
	}
	if !e.spore.receive(now, i, event.Data, &seen) {
		r := e.net.Receive(now, i.id, event.Data)
		seen.kind, seen.address, seen.hops, seen.fate, seen.reason = r.Kind, r.Address, r.Hops, r.Verdict, r.Reason
		if event.Signal != nil && r.Kind == "announce" && r.Verdict != reticulum.Dropped {
			i.radio.heardFrom(r.Address, event.Signal)
		}
	}
	e.traffic.add(seen)
}

// route takes what the protocols want sent to the ports, or to the radios' queues.
func (e *Engine) route(now time.Time) (busy bool) {
	busy = e.spore.route(now)
	for _, s := range e.net.Sends() {
		busy = true
		switch i := e.byID[s.Interface]; {
		case i == nil:
		case i.radio != nil:
			e.enqueue(now, i, queued(s))
		default:
			e.transmit(i, s.Frame, packet{at: now, kind: s.Kind, address: s.Address, fate: fateOf(scheduling[s.Class].class == radio.Relay)})
		}
	}
	for _, ticket := range e.net.Withdrawn() {
		for _, r := range e.radios {
			r.queue.Withdraw(uint64(ticket))
		}
	}
	return busy
}

// transmit sends a frame once the turn is committed. A radio's frames come here only from its queue.
func (e *Engine) transmit(i *iface, frame []byte, seen packet) {
	e.outgoing, e.changed = append(e.outgoing, outgoing{i.port, frame}), true
	seen.iface, seen.size, seen.out = i, len(frame), true
	e.traffic.add(seen)
}
