package sim

import (
	"strconv"
	"time"

	"roost/app/internal/settings"
	"roost/radio/air"
	"roost/radio/port"
)

// onRadio is the settings of a radio on the simulated channel, with a duty limit in per cent.
func onRadio(sf int, duty float64) keys {
	return keys{
		"radio.port": "simulated", "radio.region": "custom", "radio.freq": "868200000", "radio.bw": "125000", "radio.cr": "5",
		"radio.txpower": "14", "radio.sf": strconv.Itoa(sf), "radio.duty": strconv.FormatFloat(duty, 'f', -1, 64),
	}
}

// antenna is a node's place on the channel. It outlives restarts, and counts
// airtime as the channel saw it, whatever the node's own ledger says.
type antenna struct {
	number int
	port   *radioPort // nil while it is off
	frames []frame
}

type frame struct {
	start   time.Time
	airtime time.Duration
}

type radioPort struct {
	node    *node
	name    string
	antenna *antenna
}

func (n *node) openRadio(spec settings.Port) port.Port {
	m, a := n.mesh, n.antennas[spec.Name]
	if a == nil {
		a = &antenna{number: m.air.Add(spec.Channel.Modem)}
		n.antennas[spec.Name], m.radios = a, append(m.radios, a)
	}
	m.air.Tune(a.number, spec.Channel.Modem)
	p := &radioPort{n, spec.Name, a}
	a.port = p
	m.after(0, func() { n.hear(port.Event{Port: p, Kind: port.Up, Address: spec.Address}) })
	return p
}

func (p *radioPort) Name() string { return p.name }

func (p *radioPort) Send(packet []byte) {
	if p.antenna.port == p && p.node.sends(packet) {
		p.node.mesh.air.Transmit(p.node.mesh.now, p.antenna.number, packet)
	}
}

func (p *radioPort) Close() {
	if delete(p.node.ports, p); p.antenna.port == p {
		p.antenna.port = nil
		p.node.mesh.air.PowerOff(p.antenna.number)
	}
}

func (m *mesh) advanceAir() {
	for _, e := range m.air.Advance(m.now) {
		switch a := m.radios[e.Radio]; {
		case e.Kind == air.FrameSent:
			a.frames = append(a.frames, frame{e.At, e.Airtime})
		case a.port == nil:
		case e.Kind == air.Sent:
			a.port.node.hear(port.Event{Port: a.port, Kind: port.Sent})
		default:
			a.port.node.hear(port.Event{Port: a.port, Kind: port.Frame, Data: e.Data, Signal: &port.Signal{RSSI: e.RSSI, SNR: e.SNR}})
		}
	}
}

// antenna is that of the node's main radio.
func (n *node) antenna() *antenna { return n.antennas[settings.MainRadio] }

// airtime is what the antenna sent in frames that began from one time until before another.
func (a *antenna) airtime(from, to time.Time) (sum time.Duration) {
	for _, f := range a.frames {
		if !f.start.Before(from) && f.start.Before(to) {
			sum += f.airtime
		}
	}
	return sum
}

// worstHour is the most that the antenna sent in any sliding hour that ended after a time.
func (a *antenna) worstHour(after time.Time) (worst time.Duration) {
	var sum time.Duration
	oldest := 0
	for _, f := range a.frames {
		sum += f.airtime
		end := f.start.Add(f.airtime)
		from := end.Add(-time.Hour)
		for old := a.frames[oldest]; !old.start.Add(old.airtime).After(from); old = a.frames[oldest] {
			sum, oldest = sum-old.airtime, oldest+1
		}
		if end.After(after) {
			worst = max(worst, sum-max(0, from.Sub(a.frames[oldest].start)))
		}
	}
	return worst
}
