// Package firewall reserves TCP addresses for root. It talks to the kernel's
// nf_tables directly, because many cloud images have neither nft nor iptables.
package firewall

import (
	"encoding/binary"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"
)

// table is ours alone. A packet must pass every table, so no rule of the site's can let one by.
const table = "nodewake"

// ReserveForRoot refuses connections to the addresses from other users, and
// from containers that this machine routes for. It replaces what an earlier
// call set, in one step. In nft's words, the table has for each address:
//
//	output:  ip daddr ADDRESS tcp dport PORT meta skuid != 0 reject with tcp reset
//	forward: ip daddr ADDRESS tcp dport PORT reject with tcp reset
func ReserveForRoot(addresses []netip.AddrPort) error {
	name := text(unix.NFTA_TABLE_NAME, table)
	// Deleting a table that isn't there would fail the whole batch.
	batch := []message{{unix.NFT_MSG_NEWTABLE, name}, {unix.NFT_MSG_DELTABLE, name}, {unix.NFT_MSG_NEWTABLE, name}}
	batch = append(batch, chain("output", unix.NF_INET_LOCAL_OUT), chain("forward", unix.NF_INET_FORWARD))
	notRoot := slices.Concat(meta(unix.NFT_META_SKUID), compare(unix.NFT_CMP_NEQ, 0, 0, 0, 0))
	reject := expression("reject", number(unix.NFTA_REJECT_TYPE, unix.NFT_REJECT_TCP_RST))
	for _, address := range addresses {
		batch = append(batch, rule("output", goingTo(address), notRoot, reject), rule("forward", goingTo(address), reject))
	}
	return commit(batch)
}

func chain(name string, hook uint32) message {
	return message{unix.NFT_MSG_NEWCHAIN, slices.Concat(
		text(unix.NFTA_CHAIN_TABLE, table), text(unix.NFTA_CHAIN_NAME, name), text(unix.NFTA_CHAIN_TYPE, "filter"),
		nested(unix.NFTA_CHAIN_HOOK, number(unix.NFTA_HOOK_HOOKNUM, hook), number(unix.NFTA_HOOK_PRIORITY, 0)),
	)}
}

func rule(chain string, expressions ...[]byte) message {
	return message{unix.NFT_MSG_NEWRULE, slices.Concat(
		text(unix.NFTA_RULE_TABLE, table), text(unix.NFTA_RULE_CHAIN, chain), nested(unix.NFTA_RULE_EXPRESSIONS, expressions...),
	)}
}

func goingTo(address netip.AddrPort) []byte {
	// Where each header keeps its destination.
	const inIPv4, inIPv6, inTCP = 16, 24, 2
	family, offset := byte(unix.NFPROTO_IPV4), uint32(inIPv4)
	if address.Addr().Is6() {
		family, offset = unix.NFPROTO_IPV6, inIPv6
	}
	return slices.Concat(
		meta(unix.NFT_META_NFPROTO), compare(unix.NFT_CMP_EQ, family),
		headerHolds(unix.NFT_PAYLOAD_NETWORK_HEADER, offset, address.Addr().AsSlice()),
		meta(unix.NFT_META_L4PROTO), compare(unix.NFT_CMP_EQ, unix.IPPROTO_TCP),
		headerHolds(unix.NFT_PAYLOAD_TRANSPORT_HEADER, inTCP, binary.BigEndian.AppendUint16(nil, address.Port())),
	)
}

func headerHolds(header, offset uint32, value []byte) []byte {
	return slices.Concat(expression("payload",
		number(unix.NFTA_PAYLOAD_DREG, unix.NFT_REG_1), number(unix.NFTA_PAYLOAD_BASE, header),
		number(unix.NFTA_PAYLOAD_OFFSET, offset), number(unix.NFTA_PAYLOAD_LEN, uint32(len(value))),
	), compare(unix.NFT_CMP_EQ, value...))
}

// meta loads a fact about the packet for the next compare.
func meta(key uint32) []byte {
	return expression("meta", number(unix.NFTA_META_DREG, unix.NFT_REG_1), number(unix.NFTA_META_KEY, key))
}

func compare(operator uint32, value ...byte) []byte {
	return expression("cmp", number(unix.NFTA_CMP_SREG, unix.NFT_REG_1), number(unix.NFTA_CMP_OP, operator),
		nested(unix.NFTA_CMP_DATA, attribute(unix.NFTA_DATA_VALUE, value)))
}

func expression(name string, attributes ...[]byte) []byte {
	return nested(unix.NFTA_LIST_ELEM, text(unix.NFTA_EXPR_NAME, name), nested(unix.NFTA_EXPR_DATA, attributes...))
}
