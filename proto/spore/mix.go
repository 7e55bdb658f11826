package spore

import (
	"slices"
	"time"

	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/onion"
	"roost/proto/spore/internal/timer"
)

const (
	onionMixes = 2
	mixHeard   = 2 * day // a radio floods its announce daily
	// batchPatience is how long an onion waits for company before decoys make up the batch.
	batchPatience = 2 * time.Minute
	meanDecoyGap  = 10 * time.Minute
	meanMixDelay  = 10 * time.Second
)

// A mixPool is the peeled onions that wait to go on. It is stored: their senders get no receipt,
// and so would never send them again.
type mixPool struct {
	Waiting [][]byte

	decoys                 int
	batchTimer, decoyTimer timer.Timer
}

// mixes lists the mixes that could carry mail for dest.
func (n *Node) mixes(dest Address) (hops []onion.Hop) {
	n.allPeers(func(p *peer) {
		if prekey, ok := p.prekey(); ok && p.Mix && p.Address != dest && n.since(p.Heard) < mixHeard {
			hops = append(hops, onion.Hop{Dest: p.Address, Prekey: prekey})
		}
	})
	return hops
}

// hides reports whether dest opens a last layer addressed to nobody. Without that layer, the
// last mix shows everyone the signed envelope, and so who writes to whom.
func (n *Node) hides(dest Address) bool {
	p := n.peer(dest)
	return p != nil && p.Roost
}

func (n *Node) layers(dest Address) int {
	if n.hides(dest) {
		return onionMixes + 1
	}
	return onionMixes
}

func (n *Node) wrap(e envelope.Envelope, o *outgoing) envelope.Envelope {
	hops := n.mixes(o.Dest)
	n.dice.Shuffle(len(hops), func(i, j int) { hops[i], hops[j] = hops[j], hops[i] })
	hops = hops[:onionMixes]
	if n.hides(o.Dest) {
		prekey, _ := n.peer(o.Dest).prekey()
		hops = append(hops, onion.Hop{Prekey: prekey})
	}
	for _, hop := range slices.Backward(hops) {
		e = onion.Wrap(n.cfg.Random, e, hop, n.onionExpiry())
	}
	return e
}

// onionExpiry is random over some hours: a shared expiry would link the layers of one onion.
func (n *Node) onionExpiry() uint32 {
	return expiryAfter(n.date(), n.between(mailLife-6*time.Hour, mailLife))
}

// takeOnion handles what was inside a layer sealed to this node.
func (n *Node) takeOnion(a *arrival, inner envelope.Envelope) {
	switch {
	case inner.Type != envelope.Data:
	case inner.Dest == n.address && inner.Has(envelope.Signed):
		n.accept(inner, origin{trusted: a.trusted})
	case !n.cfg.Mix || a.Dest != n.address:
	case len(n.mix.Waiting) == maxMixPool:
		n.counters.Shed++
	default:
		n.mix.Waiting = append(n.mix.Waiting, inner.Wire())
		n.put(kindNode, keyMix, &n.mix)
		n.resumeMix()
		n.mix.decoys = min(n.mix.decoys+1, maxMixPool)
		if !n.mix.decoyTimer.Pending() {
			n.after(&n.mix.decoyTimer, n.poisson(meanDecoyGap), n.idleDecoy)
		}
	}
}

func (n *Node) poisson(mean time.Duration) time.Duration {
	return time.Duration(n.dice.ExpFloat64() * float64(mean))
}

func (n *Node) resumeMix() {
	switch waiting := len(n.mix.Waiting); {
	case waiting >= mixBatch:
		n.within(&n.mix.batchTimer, min(time.Second+n.poisson(meanMixDelay), 30*time.Second), n.releaseBatch)
	case waiting > 0:
		n.within(&n.mix.batchTimer, batchPatience+n.poisson(meanMixDelay), n.releaseBatch)
	}
}

func (n *Node) releaseBatch() {
	var batch []envelope.Envelope
	for _, wire := range n.mix.Waiting {
		if e, err := envelope.Parse(wire); err == nil {
			batch = append(batch, e)
		}
	}
	n.mix.Waiting = nil
	n.cfg.Store.DeleteRecord(kindNode, keyMix)
	for len(batch) < mixBatch {
		batch = append(batch, n.decoy())
	}
	n.dice.Shuffle(len(batch), func(i, j int) { batch[i], batch[j] = batch[j], batch[i] })
	for _, e := range batch {
		n.accept(e, origin{})
	}
}

// idleDecoy sends decoys at about the rate at which real onions come.
func (n *Node) idleDecoy() {
	n.accept(n.decoy(), origin{})
	if n.mix.decoys--; n.mix.decoys > 0 {
		n.after(&n.mix.decoyTimer, n.poisson(meanDecoyGap), n.idleDecoy)
	}
}

// decoy is addressed like a real layer: to another mix, or to nobody.
func (n *Node) decoy() envelope.Envelope {
	hops := append(n.mixes(Address{}), onion.Hop{})
	return onion.Decoy(n.cfg.Random, hops[n.dice.IntN(len(hops))].Dest, n.onionExpiry())
}
