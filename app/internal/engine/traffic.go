package engine

import (
	"cmp"
	"encoding/hex"
	"time"

	"roost/app/api"
	"roost/proto/pigeonhole/client"
	"roost/proto/reticulum"
	"roost/radio/port"
)

// keptPackets is how far back the traffic view reaches.
const keptPackets = 1000

// packet is what is remembered of one. It is cheap to make, since every packet gets one.
type packet struct {
	at      time.Time
	iface   *iface
	out     bool
	spore   bool
	kind    string
	size    int
	address reticulum.Address // or an envelope's ID; zero if unknown
	hops    int
	fate    reticulum.Verdict
	reason  string
	signal  *port.Signal
}

// traffic is a ring of the latest packets.
type traffic struct {
	ring    []packet
	total   uint64
	in, out uint64
	shed    uint64 // never sent, for want of airtime
	unsent  uint64 // dropped by ports that have since gone
}

// kindOf tells roost's own PLAIN packets from others.
func kindOf(kind string, to reticulum.Address) string {
	return cmp.Or(client.PlainKind(to), kind, "unknown")
}

func fateOf(relayed bool) reticulum.Verdict {
	if relayed {
		return reticulum.Relayed
	}
	return reticulum.Ours
}

func (t *traffic) add(p packet) {
	if len(t.ring) < keptPackets {
		t.ring = append(t.ring, p)
	} else {
		t.ring[t.total%keptPackets] = p
	}
	t.total++
	if !p.out {
		t.in++
	} else if p.fate != reticulum.Dropped {
		t.out++
	}
}

func (e *Engine) listTraffic(now time.Time, q api.TrafficQuery) ([]api.Packet, error) {
	t := &e.traffic
	count := min(uint64(len(t.ring)), uint64(max(0, cmp.Or(q.Limit, keptPackets))))
	// A number beyond ours is from before a restart.
	if q.After <= t.total {
		count = min(count, t.total-q.After)
	}
	list, wall := make([]api.Packet, 0, count), e.Host.Wall()
	for seq := t.total - count; seq < t.total; seq++ {
		p := t.ring[seq%keptPackets]
		out := api.Packet{
			Seq: seq + 1, Time: wall.Add(p.at.Sub(now)).Round(time.Millisecond), Interface: p.iface.name, Direction: "in", Kind: kindOf(p.kind, p.address),
			Bytes: p.size, Relayed: p.fate == reticulum.Relayed, Network: "reticulum", Fate: p.fate.String(), Reason: p.reason, Hops: p.hops, Signal: signalOf(p.signal),
		}
		if p.out {
			out.Direction = "out"
		}
		if p.spore {
			out.Network = "spore"
		}
		if p.address != (reticulum.Address{}) {
			out.Address = hex.EncodeToString(p.address[:])
		}
		if p.iface.radio != nil {
			out.AirtimeMS = milliseconds(p.iface.spec.Channel.Airtime(p.size))
		}
		list = append(list, out)
	}
	return list, nil
}

func signalOf(s *port.Signal) *api.Signal {
	if s == nil {
		return nil
	}
	return &api.Signal{RSSI: s.RSSI, SNR: s.SNR}
}
