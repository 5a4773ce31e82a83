#!/bin/sh
# Stands in for the program after which a link to it is named.
case $(basename "$0") in
compute-sanitizer)
    echo "device=$CUDA_KERNEL_DEVICE"
    while [ "${1#--}" != "$1" ]; do echo "$1" && shift; done
    "$@"
    exit 7 ;;
ncu)
    # The pages have the form that Nsight Compute 2025.3 printed on an H100.
    sample=$(dirname "$(readlink "$0")")/nsight
    if [ "$1" = --import ]; then
        [ "$3" = --page=raw ] && cat "$sample/raw.csv" || cat "$sample/${4#*=}.csv"
        exit
    fi
    echo "device=$CUDA_KERNEL_DEVICE lines=$CUDA_KERNEL_LINE_INFO"
    while [ "${1#--}" != "$1" ]; do
        case $1 in
        --export=*) [ -n "$NCU_SAYS" ] || touch "$(echo "${1#*=}" | sed s/%%/%/g)" ;;
        --log-file=*) echo "${NCU_SAYS:-==WARNING== Process $$}" >"${1#*=}" ;;
        esac
        echo "$1" && shift
    done
    cp "$sample"/1.* "$CUDA_KERNEL_LISTING_DIR"
    exec "$@" ;;
nvcc | ptxas)
    echo "Cuda compilation tools, release 12.6, V12.6.85 sm_75" ;;
python3)
    [ "$3" = --version ] && exit
    while [ "$1" != --target ]; do shift; done
    if [ "${3#nvidia-cuda-nvcc}" != "$3" ]; then
        [ -n "$OFFLINE" ] && echo "ERROR: No matching distribution found" >&2 && exit 1
        echo "Downloading $3"
        mkdir -p "$2/nvidia/cuda_nvcc/bin" && cp "$0" "$2/nvidia/cuda_nvcc/bin/ptxas"
        exit
    fi
    mkdir -p "$2/nvidia/cu13" && cd "$2/nvidia/cu13" || exit
    mkdir -p lib include/nv include/crt && touch lib/libnvrtc.so.13
    echo "Downloading $3"
    [ -n "$INTERRUPT" ] && kill -9 $PPID && exit
    case $3 in *nvvm*) mkdir bin && cp "$0" bin/nvcc && cp "$0" bin/ptxas ;; esac
    case $3 in *curand*) touch include/curand_kernel.h ;; esac
    touch include/cuda_fp16.h include/nv/target include/crt/host_defines.h ;;
esac
