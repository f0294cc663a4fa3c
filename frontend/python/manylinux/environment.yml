# What the manylinux wheel is compiled with and linked to.
channels: [conda-forge]
dependencies:
  - cmake
  - ninja
  - patchelf
  - gxx_impl_linux-64=12
  # This is the wheel's glibc, and so its tag.
  - sysroot_linux-64=2.28
  # These two use the system's libstdc++. Builds by a later GCC may need a later one than the tag has.
  - fmt=9.1
  - icu=70
  - libedit
  - cli11=2.3
  - boost-cpp=1.81
  - nlohmann_json=3.11
