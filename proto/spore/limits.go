package spore

import "time"

const day = 24 * time.Hour

// The specification's defaults (§5.4, §11).
const (
	mailLife             = 7 * day
	announceLife         = time.Hour
	defaultOfflineWindow = 7 * day
	helloFloor           = 5 * time.Minute
	helloCeiling         = 80 * time.Minute
	floodEvery           = time.Hour
	pathFresh            = 3 * time.Hour
	pathLife             = 7 * day
	pathsPerAddress      = 3
	firstRetry           = 30 * time.Second
	maxRetries           = 5
	relayShare           = 0.10
	mixBatch             = 3
)

// What the reference node expects.
const (
	idsPerPacket = 64
	exemptStamp  = 16 // a smaller stamp only orders eviction
	tagFeed      = 0x05
	tagReceipt   = 0x06
)

// Limits on what the user sends.
const (
	// MaxText is the longest message in bytes. With its seals it fits 255 radio fragments.
	MaxText = 48_000
	// MaxFile is the largest file, sent or fetched, in bytes.
	MaxFile = 4 << 20
	// MaxStamp is the most bits that a message may be mined to. Each doubles the work.
	MaxStamp = 20

	maxBag       = 64 << 20 // bytes that one Import reads
	maxMixText   = 3_900    // more would not fit a radio's fragments once wrapped
	maxTopicName = 128
)

// Ours: a bound for every table.
const (
	defaultStoreBytes = 32 << 20
	maxTransient      = 16384
	maxPeers          = 4096 // contacts, and as many strangers
	maxPaths          = 4096
	maxNeighbours     = 256 // a link
	maxLinkNames      = 256
	maxWants          = 4096
	maxTopics         = 256 // followed, and as many heard of
	maxOutbox         = 4096
	maxFiles          = 1024
	maxFetches        = 256
	maxMovingFetches  = 16
	maxRootBytes      = 16 << 10
	maxMixPool        = 64
	maxQuotaBuckets   = 4096
	pushTurn          = 256   // envelopes that one Push reads
	maxNamedParts     = 65536 // that held manifests name
	maxOwedParts      = 4096  // asked for on behalf of others
	maxProblems       = 100   // named by one Import

	maxPartials     = 256
	maxPartialBytes = 2 << 20 // a link
	maxNesting      = 2

	maxJobBytes = 4 << 20 // waiting on a link, other than the user's own

	peerPrekeys      = 8
	peerTopics       = 32
	announcedTopics  = 8
	contactSkipped   = 2048
	strangerSkipped  = 32
	keysPerTopic     = 8
	epochsAhead      = 16
	copiesPerMessage = 8
	backlog          = 512 // held posts that are read on following a topic or learning its key
)

// Ours: the shape of a radio's frames.
const (
	radioRawMTU     = 500
	radioWrappedMTU = 481
	radioChunk      = 199 // a fragment is then one LoRa frame, raw or wrapped
	radioFileChunk  = 180
	wiredFileChunk  = 1336
	radioIDs        = 13 // one LoRa frame
	// quietIDs brings an INV or WANT past the 82 bytes up to which a stock Reticulum node logs an
	// error for it.
	quietIDs = 5
)

// Ours: timing.
const (
	sweepEvery      = time.Hour
	flushEvery      = 6 * time.Hour // when peers were last heard
	relayPatience   = time.Hour     // a relay still queued by then is left to INV and WANT
	partialLife     = day           // since a set last grew: 20 KB takes hours on a 1 % band
	stalePrekey     = 5 * day
	receiptPatience = 35 * day // for which mail to a roost is kept, and sent again when it is heard
	noticeLife      = 35 * day // for which announces tell of a restored backup
	clockSlack      = time.Hour
	fileRetries     = 2    // of an offer: its receipt comes only when the file has been fetched
	syncShare       = 0.30 // of a link's budget: INV, WANT and hurried HELLOs
	receiptShare    = 0.15 // receipts to strangers
	announceShare   = 0.02 // other nodes' routine announces, on a shared medium
	wiredByteTime   = 100 * time.Nanosecond
	wantTries       = 8
	maxOffers       = 16384
)
