package fleet

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

type networkInterface = types.LaunchTemplateInstanceNetworkInterfaceSpecificationRequest

// efasOf gives a type an EFA on each network card that takes one.
func (f *Fleet) efasOf(ctx context.Context, instanceType string) ([]networkInterface, error) {
	out, err := f.ec2.DescribeInstanceTypes(ctx, &ec2.DescribeInstanceTypesInput{InstanceTypes: []types.InstanceType{types.InstanceType(instanceType)}})
	if err != nil {
		return nil, failedReading("the network cards of "+instanceType, err)
	}
	var efas []networkInterface
	for _, t := range out.InstanceTypes {
		if network := t.NetworkInfo; network != nil && aws.ToBool(network.EfaSupported) {
			efas = efasOn(*network)
		}
	}
	if len(efas) == 0 {
		return nil, settingError{codeUnsupportedCall, instanceType + ` has no EFA; remove "efa" from the pool, or choose another type`}
	}
	return efas, nil
}

func efasOn(network types.NetworkInfo) []networkInterface {
	cards, limit := network.NetworkCards, 1
	if len(cards) == 0 {
		cards = make([]types.NetworkCardInfo, 1)
	}
	if network.EfaInfo != nil {
		limit = max(limit, int(aws.ToInt32(network.EfaInfo.MaximumEfaInterfaces)))
	}
	var efas []networkInterface
	for _, card := range cards {
		if efa, ok := efaOn(card); ok && len(efas) < limit {
			efas = append(efas, efa)
		}
	}
	return efas
}

func efaOn(card types.NetworkCardInfo) (networkInterface, bool) {
	index := aws.ToInt32(card.NetworkCardIndex)
	kind, device := types.NetworkCardInterfaceTypeEfa, int32(0)
	// An EFA-only interface takes no address, so the node keeps a single route.
	if index > 0 && slices.Contains(card.InterfaceTypes, types.NetworkCardInterfaceTypeEfaOnly) {
		kind = types.NetworkCardInterfaceTypeEfaOnly
	}
	if index > 0 && aws.ToInt32(card.MaximumNetworkInterfaces) != 1 {
		device = 1
	}
	return networkInterface{NetworkCardIndex: &index, DeviceIndex: &device, InterfaceType: aws.String(string(kind))},
		len(card.InterfaceTypes) == 0 || slices.Contains(card.InterfaceTypes, kind)
}

func isPrimary(i networkInterface) bool {
	return aws.ToInt32(i.NetworkCardIndex) == 0 && aws.ToInt32(i.DeviceIndex) == 0
}

func isEFA(i networkInterface) bool { return strings.HasPrefix(aws.ToString(i.InterfaceType), "efa") }

// setNetwork puts the security groups on the interfaces where there are any,
// since EC2 then takes them nowhere else.
func (r recipe) setNetwork(data *types.RequestLaunchTemplateData, efas []networkInterface) {
	groups, interfaces := data.SecurityGroupIds, data.NetworkInterfaces
	if len(interfaces)+len(efas) > 0 && !slices.ContainsFunc(interfaces, isPrimary) {
		interfaces = slices.Insert(interfaces, 0, networkInterface{DeviceIndex: aws.Int32(0)})
	}
	primary := slices.IndexFunc(interfaces, isPrimary)
	if primary >= 0 && len(interfaces[primary].Groups) > 0 {
		groups = interfaces[primary].Groups
	}
	if len(r.SecurityGroups) > 0 && (!r.Base.DefaultSecurityGroups || len(groups)+len(data.SecurityGroups) == 0) {
		groups, data.SecurityGroups = r.SecurityGroups, nil
	}
	if primary < 0 {
		data.SecurityGroupIds = groups
		return
	}
	interfaces[primary].Groups, interfaces[primary].SubnetId = groups, nil
	data.SecurityGroupIds, data.NetworkInterfaces = nil, withEFAs(interfaces, efas)
	for n := range data.NetworkInterfaces {
		i := &data.NetworkInterfaces[n]
		// Many instances can't share one interface or address.
		i.NetworkInterfaceId, i.PrivateIpAddress, i.PrivateIpAddresses, i.Ipv6Addresses = nil, nil, nil, nil
		i.DeleteOnTermination = aws.Bool(true)
		if len(i.Groups) == 0 {
			i.Groups = groups
		}
	}
}

// withEFAs leaves alone the interfaces of a base template that has its own EFAs.
func withEFAs(interfaces, efas []networkInterface) []networkInterface {
	if slices.ContainsFunc(interfaces, isEFA) {
		return interfaces
	}
	for _, efa := range efas {
		n := slices.IndexFunc(interfaces, func(i networkInterface) bool {
			return aws.ToInt32(i.NetworkCardIndex) == *efa.NetworkCardIndex && aws.ToInt32(i.DeviceIndex) == *efa.DeviceIndex
		})
		if n < 0 {
			interfaces = append(interfaces, efa)
		} else {
			interfaces[n].InterfaceType = aws.String(string(types.NetworkCardInterfaceTypeEfa))
		}
	}
	return interfaces
}
