#!/bin/sh
# Stands in for the program after which a link to it is named.
case $(basename "$0") in
compute-sanitizer)
    echo "device=$CUDA_KERNEL_DEVICE"
    while [ "${1#--}" != "$1" ]; do echo "$1" && shift; done
    "$@"
    exit 7 ;;
python3)
    [ "$3" = --version ] && exit
    while [ "$1" != --target ]; do shift; done
    mkdir -p "$2/nvidia/cu13" && cd "$2/nvidia/cu13" || exit
    mkdir -p lib include/nv include/crt && touch lib/libnvrtc.so.13
    echo "Downloading $3"
    [ -n "$INTERRUPT" ] && kill -9 $PPID && exit
    touch include/cuda_fp16.h include/nv/target include/crt/host_defines.h ;;
esac
