package spore

import (
	"time"

	"roost/proto/internal/table"
	"roost/proto/spore/internal/fountain"
)

// assemble makes the parts, lowest first. Where one calls upwards, it is given just those functions.
func assemble(h *host) *Node {
	me := &identity{host: h}
	held := &archive{host: h, transient: table.New[ID, time.Time](maxTransient)}
	links := &linkSet{host: h, paths: table.New[Address, []path](maxPaths)}
	peers := &directory{
		host: h, me: me, lastFlush: h.now,
		contacts: table.New[Address, *peer](maxPeers), strangers: table.New[Address, *peer](maxPeers),
	}
	quotas := newQuotas(h, me, peers)
	sessions := &sessions{h, me, links, peers, quotas}
	tx := &transmitter{host: h, archive: held, links: links, jobs: map[uint64]*job{}}
	sync := &syncer{host: h, archive: held, links: links, tx: tx, wants: table.New[ID, *want](maxWants)}
	forwarder := &forwarder{h, held, links, tx, sync}
	topics := &topicList{
		host: h, me: me, archive: held, peers: peers, quotas: quotas, publish: sync.publish,
		byAddress: table.New[Address, *topic](maxTopics), heardOf: table.New[Address, struct{}](maxTopics),
	}
	announcer := &announcer{
		host: h, me: me, archive: held, links: links, peers: peers, tx: tx, syncer: sync, topics: topics,
		lastFlood: table.New[string, time.Time](maxLinkNames),
	}
	mixer := &mixer{host: h, me: me, peers: peers}
	outbox := &outbox{
		host: h, me: me, archive: held, links: links, peers: peers, sessions: sessions, tx: tx, syncer: sync,
		topics: topics, announcer: announcer, mixer: mixer,
		byTag: table.New[int64, *outgoing](maxOutbox), awaited: map[ID]*outgoing{},
	}
	files := &fileStore{
		host: h, me: me, archive: held, links: links, peers: peers, quotas: quotas, syncer: sync, topics: topics,
		outbox: outbox, byMagnet: table.New[ID, *sharedFile](maxFiles),
	}
	recovery := &recovery{
		host: h, me: me, archive: held, links: links, peers: peers, topics: topics, announcer: announcer, outbox: outbox,
	}
	parts := &partRelay{
		host: h, archive: held, links: links, peers: peers, syncer: sync,
		authors: table.New[ID, Address](maxNamedParts), owed: table.New[ID, *owedPart](maxOwedParts),
	}
	inbox := &inbox{
		h, me, held, links, peers, quotas, sessions, tx, sync, topics, mixer, outbox, files, announcer, recovery,
	}
	greeter := &greeter{
		host: h, me: me, archive: held, links: links, peers: peers, syncer: sync, forwarder: forwarder,
		topics: topics, announcer: announcer, outbox: outbox, files: files, tx: tx, recovery: recovery,
	}
	pieces := &reassembler{
		host: h, me: me, archive: held, forwarder: forwarder, fetching: files.fetching,
		sets: table.New[fountain.Set, *partial](maxPartials),
	}
	router := &router{
		h, me, held, peers, quotas, tx, sync, forwarder, greeter, pieces, inbox, outbox, files, parts, recovery,
	}
	bags := &bags{h, held, quotas, announcer, outbox, router, files}

	h.onNewDate, me.onNewPrekey = func() {}, announcer.announceChange
	topics.onNewKey, topics.onNewReaders = inbox.readBacklog, outbox.encryptAgain
	outbox.manifestOf, outbox.onOffer, files.onFetched = files.manifestOf, files.signed, inbox.fileFetched
	outbox.fileLasts, outbox.onNeedless = files.canOffer, files.Unpin
	tx.onShed, tx.onSent, tx.onLeft = sync.offer, announcer.identifySoon, outbox.left
	sync.follows, sync.decoding, sync.mail = topics.byAddress.Has, pieces.decoding, outbox
	pieces.accept, mixer.accept = router.accept, router.accept
	return &Node{
		host: h, identity: me, archive: held, linkSet: links, directory: peers, transmitter: tx, syncer: sync,
		announcer: announcer, topicList: topics, outbox: outbox, fileStore: files, reassembler: pieces,
		mixer: mixer, greeter: greeter, router: router, bags: bags, partRelay: parts, recovery: recovery,
	}
}
